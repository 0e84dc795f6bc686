"""Metrics, logs and a proxy, with the service as its own process."""

import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Nginx
from tests.services import Service
from tests.shops import KEY, WITH_KEY


def test_metrics_add_up_over_workers(shop):
    shop.train()
    with Service(shop.home, workers=2) as service:
        for history in (["tea-0"], ["nope"]) * 20:  # each on a connection of its own
            httpx.post(f"{service.url}/recommend", json={"history": history, "limit": 3})
        text = httpx.get(f"{service.url}/metrics", headers=WITH_KEY).text
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]

    def total(name, **labels):
        return sum(
            s.value
            for s in samples
            if s.name == f"easerve_{name}" and labels.items() <= s.labels.items()
        )

    assert total("answers_total") == total("request_seconds_count", route="/recommend") == 40
    assert total("answers_total", cache="hit") >= 36
    assert total("fallback_answers_total") == total("unknown_item_answers_total") == 20
    assert 0 < total("model_age_seconds") < total("data_age_seconds")


def test_logs_are_json_with_a_request_id_and_nothing_personal_and_a_stop_is_clean(shop):
    shop.train()
    with Service(shop.home, log_requests="true") as service:
        parameters = {"user_id": "user0@example.com", "history": "bike-3"}
        response = httpx.get(f"{service.url}/recommend", params=parameters, headers=WITH_KEY)
        httpx.get(f"{service.url}/items/bike-3/similar")
        service.process.terminate()
        assert service.process.wait() == 0
        text = service.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert response.headers["x-request-id"] in [line.get("request_id") for line in lines]
    assert not any(secret in text for secret in (KEY, "example.com", "bike-3"))


def test_behind_nginx_each_visitor_has_a_limit_and_the_pages_work(shop, page):
    shop.train()
    with (
        Service(shop.home, root_path="/recs", rate_limit="40") as service,
        Nginx(service.port) as nginx,
    ):

        def statuses(address, count):
            with httpx.Client(transport=httpx.HTTPTransport(local_address=address)) as visitor:
                claims = ({"X-Forwarded-For": f"192.0.2.{n}"} for n in range(count))
                return {
                    visitor.post(f"{nginx.url}/recommend", json={}, headers=c).status_code
                    for c in claims
                }

        assert statuses("127.0.0.2", 90) == {200, 429}
        assert statuses("127.0.0.3", 5) == {200}
        assert httpx.get(f"{nginx.url}/openapi.json").json()["servers"] == [{"url": "/recs"}]
        page.goto(f"{nginx.url}/docs")
        page.get_by_text("/recommend/batch").wait_for()
        page.goto(f"{nginx.url}/")
        page.get_by_role("list", name="Recommendations").get_by_text("The tea no. 0").wait_for()
