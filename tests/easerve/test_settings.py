import pytest

from easerve.errors import SettingsError
from easerve.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (tmp_path / "easerve.toml").write_text("port = 1\nworkers = 1\ncache_seconds = 1")
    monkeypatch.setenv("EASERVE_PORT", "2")
    monkeypatch.setenv("EASERVE_WORKERS", "2")
    settings = load_settings(port=3, workers=None)
    assert (settings.port, settings.workers, settings.cache_seconds) == (3, 2, 1)
    assert settings.home == tmp_path / ".easerve"


@pytest.mark.parametrize(
    ("text", "message"),
    [("prot = 1", "prot"), ("port = ", "not valid TOML"), ("redis_url = 'x:secret@y'", "redis://")],
)
def test_a_bad_setting_is_named_without_its_value(tmp_path, text, message):
    (tmp_path / "easerve.toml").write_text(text)
    with pytest.raises(SettingsError, match=message) as caught:
        load_settings()
    assert "secret" not in str(caught.value)
