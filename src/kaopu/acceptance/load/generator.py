"""The load itself. Locust patches the standard library for gevent, so this runs only in a process of its own.

Here `time.sleep` lets other users run. It reads its job as JSON from standard input, and prints what it measured.
"""

from __future__ import annotations

import json
import secrets
import sys
import time
from collections import Counter
from itertools import count
from random import uniform
from typing import Any
from urllib.parse import quote

from locust import FastHttpUser, task
from locust.contrib.fasthttp import FastHttpSession
from locust.env import Environment
from locust.event import EventHook
from locust.exception import StopUser
from prometheus_client.parser import text_string_to_metric_families

from kaopu.acceptance.load.plan import PARAMETER, Plan, Step
from kaopu.acceptance.matching import differences, shown
from kaopu.core.values import as_text

SAMPLE = 0.25  # seconds between looks at the server's metrics
KINDS = 50  # of problem that are told apart


class Generator:
    def __init__(self, plan: Plan, rows: list[dict[str, str]], url: str, key: str) -> None:
        self.plan, self._rows, self._url = plan, rows, url
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._run, self._numbers = secrets.token_hex(4), count(1)
        unheard = EventHook()  # type: ignore[no-untyped-call]
        self._aside = FastHttpSession(url, unheard, None, network_timeout=plan.timeout, insecure=False)
        self.spent = False
        self.totals: Counter[str] = Counter()
        self.wrong: Counter[str] = Counter()  # replies that came, and were not as expected
        self.errors: Counter[str] = Counter()  # in the present step of the load
        self.sent: set[str] = set()  # the names of the requests
        self.requests = self.flows = 0

    def run(self) -> dict[str, Any]:
        generator = self

        class Visitor(FastHttpUser):
            host, insecure, network_timeout, connection_timeout = self._url, False, self.plan.timeout, 10

            @task
            def flow(self) -> None:
                generator.visit(self.client)

        plan = self.plan
        longest = len(plan.flow) * (plan.timeout + max(plan.think))
        environment = Environment(user_classes=[Visitor], stop_timeout=longest)
        runner, stages = environment.create_local_runner(), list[dict[str, Any]]()
        for users in plan.users:
            if self.spent:
                break
            runner.start(users, plan.ramp)
            assert runner.spawning_greenlet is not None
            runner.spawning_greenlet.join()
            stages.append(self._hold(environment, users))
            if self.spent or users == plan.users[-1]:
                runner.quit()  # flows under way are finished, so that the business is at rest when it is read
            stages[-1] |= {"requests": self.requests, "errors": dict(self.errors)}
            self.requests, self.errors = 0, Counter()
        runner.quit()
        self._play(self._aside, plan.named("after"), self._values(1), think=False)
        self.wrong.update(self.errors)
        unsent = [name for name, _ in (*plan.named("flow"), *plan.named("after")) if name not in self.sent]
        counts = {"totals": self.totals, "wrong": self.wrong, "flows": self.flows}
        return {"stages": stages, "unsent": unsent, **counts}

    def visit(self, client: FastHttpSession) -> None:
        if (number := next(self._numbers)) > (self.plan.max_flows or number):
            self.spent = True
            raise StopUser
        if self._play(client, self.plan.named("flow"), self._values(number), think=True):
            self.flows += 1

    def _values(self, number: int) -> dict[str, Any]:
        row = self._rows[(number - 1) % len(self._rows)] if self._rows else {}
        return {
            "user": f"load-{self._run}-{number}",
            "chat": f"load-{self._run}-{number}",
            "n": number,
            **row,
        }

    def _play(
        self, client: FastHttpSession, steps: list[tuple[str, Step]], values: dict[str, Any], *, think: bool
    ) -> bool:
        """Whether the flow reached its end."""
        reply: Any = None
        for name, step in steps:
            form = _at(reply, "form.id")
            if step.form and not form:
                continue  # such as "sold out", which is for the step before to judge
            self.sent.add(name)
            reply = self._ask(client, name, *self._request(step, values, form))
            time.sleep(uniform(min(self.plan.think), max(self.plan.think)) if think else 0)
            if reply is None:
                return False
            problems = differences(_filled(step.expect, values), reply) if step.expect else []
            values |= {kept: _at(reply, path) for kept, path in step.keep.items()}
            problems += [f"{path} is missing" for kept, path in step.keep.items() if values[kept] is None]
            for total, shape in step.count.items():
                self.totals[total] += not differences(_filled(shape, values), reply)
            if problems:
                _tally(self.wrong, f"{name}: {problems[0]}")
                return False
        return True

    def _request(self, step: Step, values: dict[str, Any], form: Any) -> tuple[str, Any]:
        if step.say:
            body = {
                "user_id": values["user"],
                "chat_id": values["chat"],
                "text": as_text(_filled(step.say, values)),
            }
            return f"/api/agents/{quote(self.plan.agent or '', '')}/run", body
        if step.form:
            return f"/api/forms/{quote(str(form), '')}/{step.form}", {"user_id": values["user"]}
        route = quote(step.get or step.post or "", "/?&=%${}:,+@")
        path = PARAMETER.sub(lambda found: quote(as_text(values.get(found[1], "")), ""), route)
        return path, None if step.get else _filled(step.body or {}, values)

    def _ask(self, client: FastHttpSession, name: str, path: str, body: Any) -> Any:
        """The reply; or None, and an error is counted."""
        self.requests += 1
        method = "GET" if body is None else "POST"
        response = client.request(
            method, path, name, json=body, headers=self._headers.copy(), allow_redirects=False
        )
        try:
            reply = response.json()
        except (ValueError, TypeError):
            reply = None
        if not 200 <= response.status_code < 300:
            cause = _at(reply, "detail") or (
                "" if response.status_code else repr(getattr(response, "error", ""))
            )
            _tally(self.errors, f"{name}: {response.status_code or 'no reply'} {cause}"[:300].strip())
        elif _at(reply, "kind") == "failed":  # its status is 200 all the same
            _tally(self.errors, f"{name}: the turn failed, {shown(_at(reply, 'reason'))}")
        else:
            return {} if reply is None else reply
        return None

    def _hold(self, environment: Environment, users: int) -> dict[str, Any]:
        samples = [self._metrics()]
        environment.stats.reset_all()
        began, busy = time.monotonic(), time.process_time()
        while (left := began + self.plan.seconds - time.monotonic()) > 0 and not self.spent:
            time.sleep(min(left, SAMPLE))
            samples.append(self._metrics())
        total, seconds = environment.stats.total, max(time.monotonic() - began, 1e-6)
        served = total.num_requests - total.num_failures
        return {
            "users": users,
            "seconds": seconds,
            "whole": not self.spent,
            "per_second": served / seconds,
            "p50_seconds": total.get_response_time_percentile(0.5) / 1000 if served else None,
            "p95_seconds": total.get_response_time_percentile(0.95) / 1000 if served else None,
            "generator_cpu": (time.process_time() - busy) / seconds,
            "samples": [sample for sample in samples if sample],
        }

    def _metrics(self) -> dict[str, float]:
        """Nothing, from a server that is not kaopu's or is too busy to say."""
        response = self._aside.request("GET", "/metrics", headers=self._headers.copy(), allow_redirects=False)
        found: dict[str, float] = {}
        try:
            for family in text_string_to_metric_families(
                response.text or "" if response.status_code == 200 else ""
            ):
                for sample in family.samples:
                    name = "throttled" if sample.labels.get("kind") == "rate_limit" else sample.name
                    found[name] = found.get(name, 0) + sample.value
        except ValueError:
            return {}
        return found


def _filled(value: Any, values: dict[str, Any]) -> Any:
    """Parameters go into the values of parsed JSON, so no text of theirs can change its shape."""
    if isinstance(value, dict):
        return {name: _filled(item, values) for name, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if not isinstance(value, str):
        return value
    if whole := PARAMETER.fullmatch(value):
        return values.get(whole[1])
    return PARAMETER.sub(lambda found: as_text(values.get(found[1], "")), value)


def _at(value: Any, path: str) -> Any:
    for part in path.split("."):
        if isinstance(value, list):
            value = value[int(part)] if part.isdecimal() and int(part) < len(value) else None
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value


def _tally(counts: Counter[str], problem: str) -> None:
    counts[problem if problem in counts or len(counts) < KINDS else "others"] += 1


def main() -> None:
    job = json.loads(sys.stdin.buffer.read())
    json.dump(Generator(Plan.model_validate(job.pop("plan")), **job).run(), sys.stdout)
