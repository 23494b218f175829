"""The agent under test, written on the public API. `ctx.deps` is the world."""

import re
from datetime import timedelta
from functools import cache
from typing import Annotated

from kaopu import Agent, Call, Fault, Grounded, Kind, NeedsReview, Question, Refused, effect, tool, workflow
from kaopu.core.messages import Reply, ToolCall
from tests.simulation.loop import PROCESS
from tests.simulation.receiver import TIMEOUT, WINDOW, Order, dedupes, has_lookup

# An amount chooses its own fate.
PLAIN, REVIEWED, ASKED, REFUSED, OVER_LIMIT = 10, 20, 30, 40, 50
APP_FAULT = "The simulated app failed."
EFFECTS = "pay_bare pay_lookup pay_dedupe pay_both auto_bare auto_both pay_sync_bare auto_sync_both".split()  # noqa: SIM905
# A story begins with the first release of the app, and one of the others may be deployed.
RELEASES = ("first", "renamed", "no resource", "longer workflow")
RENAMED = "new_"
Ref = Annotated[str, Grounded(False)]  # the model makes these up


async def check(ctx, amount):
    await ctx.deps.work()
    if amount == ASKED and not ctx.answer:
        return Question("Which account?")
    if amount == REFUSED:
        raise Refused("refused", "Too much.")
    if amount == REVIEWED:
        raise NeedsReview("Unusual.")
    return {"fee": ctx.deps.fee()}


def writes(what):
    def write(ctx, db, key, amount):
        db.exec_driver_sql("INSERT INTO app VALUES (?, ?)", (key, what))
        if what == "submit" and amount == OVER_LIMIT:
            raise Refused("limit", "Over the limit.")
        if what != "submit" and ctx.deps.strikes("app write failed", 0.2):
            raise RuntimeError(APP_FAULT)

    return write


def declare(name, release, **options):
    def call(ctx, ref: Ref, payee: str, amount: int, fee: int = 0, *, key: str):
        return ctx.deps.receiver.send(Order(name, ctx.user, key, ref, payee, amount, fee))

    async def send(ctx, ref: Ref, payee: str, amount: int, fee: int = 0, *, key: str):
        return await call(ctx, ref, payee, amount, fee, key=key)

    async def lookup(ctx, key):
        return await ctx.deps.receiver.lookup(key)

    if has_lookup(name):
        options["lookup"] = lookup
    if dedupes(name):
        options["dedupes_for"] = timedelta(seconds=WINDOW)
    if release != "no resource":
        options["resource"] = "payee"
    hooks = {f"on_{what}": writes(what) for what in ("submit", "success", "failure")}
    return effect(
        call if "sync" in name else send, name=named(name, release), timeout=TIMEOUT, **hooks, **options
    )


def named(name, release):
    return RENAMED + name if release == "renamed" and name.startswith(("pay", "auto", "undo")) else name


@tool(timeout=TIMEOUT, on_success=writes("result"))
async def quote(ctx, ref: Ref, amount: int):
    await ctx.deps.work()
    return {"amount": amount}


async def is_open(ctx):
    await ctx.deps.work()


class PlanModel:
    """Proposes the first batch of the plan last asked for that the prompt does not hold yet."""

    name, window, scripted = "plans", 1_000_000, True

    async def complete(self, request, on_text=None):
        world, messages = PROCESS.get().world, request.messages
        world.prompts.append(messages)
        await world.work()
        if world.strikes("model failed", 0.1):
            raise Fault(Kind.OVERLOAD, "Busy.")
        asked = [
            found[1] for m in messages if m.role == "user" and (found := re.match(r"do (\w+)", m.content))
        ]
        made = {call.arguments for message in messages for call in message.calls}
        for batch in world.plans[asked[-1]] if asked else ():
            if batch[0].arguments not in made:
                return Reply(calls=tuple(ToolCall(named(c.name, world.deployed), c.arguments) for c in batch))
        return Reply("Done.")


@cache
def agent(release):
    effects = {
        name: declare(
            name,
            release,
            check=check,
            confirm=name.startswith("pay"),
            compensate=declare(f"undo_{name.rpartition('_')[2]}", release),
        )
        for name in EFFECTS
    }

    @workflow(steps=[quote, *effects.values()], precondition=is_open)
    async def trip(ctx, ref: Ref, legs: list[tuple[str, str, int]]):
        if release == "longer workflow":
            await ctx.step(quote, ref="new", amount=0)
        for number, (name, payee, amount) in enumerate(legs):
            if not number:
                amount = (await ctx.step(quote, ref=ref, amount=amount))["amount"]
            await ctx.step(effects[name], ref=f"{ref}/{number}", payee=payee, amount=amount)

    clerk = Agent("clerk", PlanModel(), description="Pays.", tools=[quote, *effects.values()])
    return Agent("teller", PlanModel(), tools=[quote, trip, clerk, *effects.values()])


def write_plan(world, name, shapes=("one", "one", "one", "group", "graph", "workflow", "sub-agent")):
    """Add a plan to the world, and give the message that asks for it."""
    random = world.random

    def leg():
        amount = random.choice([PLAIN] * 10 + [REVIEWED, ASKED, REFUSED, OVER_LIMIT])
        return random.choice(world.effects), random.choice(["ann", "ann", "bob"]), amount

    def pay(ref, **instead):
        tool_name, payee, amount = leg()
        return Call(tool_name, **{"ref": ref, "payee": payee, "amount": amount, **instead})

    def batch(ref):
        shape = random.choice(shapes)
        world.seen[f"plan: {shape}"] += 1
        if shape == "group":
            return [pay(f"{ref}a"), pay(f"{ref}b")]
        if shape == "graph":
            return [Call("quote", ref=ref, amount=PLAIN), pay(ref, amount={"$result": "1.amount"})]
        if shape == "workflow":
            return [Call("trip", ref=ref, legs=[leg() for _ in range(3)])]
        if shape == "sub-agent":
            inner = Call("clerk", request=write_plan(world, ref, ("one", "graph")))
            return [inner, pay(ref)][: random.randint(1, 2)]
        return [pay(ref)]

    world.plans[name] = [batch(f"{name}b{number}") for number in range(random.choice([1] * 9 + [2]))]
    return f"do {name}"
