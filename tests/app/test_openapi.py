import shutil
import subprocess
import sys
from pathlib import Path

from tests.servers import program
from tests.shops import KEY

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_schemathesis_finds_no_server_error_and_no_mismatch(client):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{client.base_url}/openapi.json",
    ]
    options = ["--checks", CHECKS, "--header", f"X-API-Key: {KEY}", "--max-examples", "30"]
    options += [
        "--seed",
        "1",
        "--phases",
        "examples,coverage,fuzzing",
        "--generation-database",
        "none",
    ]
    done = subprocess.run(command + options, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]


def test_a_typescript_client_is_generated_and_compiles(client, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("typescript"), tmp_path / "client")
    (folder / "openapi.json").write_bytes(client.get("/openapi.json").content)
    for arguments in (["install", "--no-audit", "--no-fund"], ["run", "check"]):
        done = subprocess.run(
            [program("npm"), *arguments], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
