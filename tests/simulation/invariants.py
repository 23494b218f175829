"""What must hold at the end of every schedule. Each check yields its violations, as "kind: detail"."""

import dataclasses
from collections import Counter, defaultdict

from kaopu import Status
from kaopu.core import events as ev
from kaopu.core.fold import fold
from kaopu.store.codec import decode
from tests.simulation import app
from tests.simulation.receiver import dedupes, has_lookup


def _folded(world):
    entries = _entries(world)
    states = {chat: fold(entry for name, entry in entries if name == chat) for chat in world.people.chats}
    effects = {key: (chat, e) for chat, state in states.items() for key, e in state.by_key.items()}
    return entries, states, effects


def judge_restored(world):
    """The journal has lost part of the story, so only the ledger can be held against it."""
    *_, effects = _folded(world)
    done = {order.key for order in world.receiver.ledger}
    world.violations += [*doubles(world), *_consent(world)]
    for key, (_, effect) in effects.items():
        world.seen["presumed sent"] += effect.presumed
        denied = effect.check and effect.status is Status.FAILED and key in done and not effect.attention
        if denied or (effect.status is Status.SUCCESS and key not in done):
            world.violations.append(f"the ledger disagrees: {effect.record}")


def judge(world):
    entries, states, effects = _folded(world)
    world.violations += [
        *doubles(world),
        *_resends(world),
        *_agreement(world, effects),
        *_consent(world),
        *_order_of_events(world, entries, effects),
        *_app_tables(world, entries, effects),
        *_compensations(world, effects),
        *_outcomes(world, states),
        *_prompts(world),
    ]
    for process in world.live:
        check_cache(world, process)
    world.seen["orders carried out"] += len(world.receiver.ledger)
    for _, entry in entries:
        event = entry.event
        detail = getattr(event, "attention", "") or getattr(event, "verdict", "")
        if event.type.startswith(("effect", "undo", "operator", "review", "commit")):
            world.seen[f"recorded: {event.type} {detail}".strip()] += 1


def doubles(world):
    for intent, count in Counter((order.name, order.ref) for order in world.receiver.ledger).items():
        if count > 1:
            yield f"double effect: {intent}"


def _sends(world):
    return [order for kind, order in world.receiver.calls if kind == "send"]


def _resends(world):
    first, asked = {}, set()
    for kind, order in world.receiver.calls:
        if kind == "lookup":
            asked.add(order)
        elif (intent := (order.name, order.ref)) not in first:
            first[intent] = order
        elif order != first[intent] or not dedupes(order.name):
            yield f"unsafe resend: {order} after {first[intent]}"
        elif has_lookup(order.name) and order.key not in asked:
            yield f"resent without a lookup: {order}"


def _agreement(world, effects):
    """Nothing is lost: each effect has ended as the ledger says, or is on an operator's list."""
    done, people = {order.key for order in world.receiver.ledger}, world.people
    index = {key: rest for key, *rest in world.rows("SELECT key, status, attention FROM kaopu_effects")}
    for key in done - effects.keys():
        yield f"not on record: {key}"
    for key, (chat, effect) in effects.items():
        fault = effect.call.fault
        if index[key] != [effect.status, effect.attention or None]:
            yield f"index differs: {key} {index[key]}"
        if effect.unsent or (effect.status is Status.SUBMITTED and effect.attention != "parked"):
            yield f"lost effect: {key} is still {effect.status}"
        elif fault == "rejected" and effect.arguments["ref"] not in people.withdrawn:
            yield f"lost effect: nobody rejected {key}"
        elif fault == "interrupted" and chat not in people.cancelled:
            yield f"lost effect: nobody cancelled {key}"
    told = [record for outcome in people.told for record in outcome.effects]
    for record in told:
        if effects[record.key][1].rulings and _is_wrong(record, done):
            yield f"corrected: {record}"
    told = [record for record in told if not effects[record.key][1].rulings]
    for record in [*(effect.record for _, effect in effects.values()), *told]:
        if _is_wrong(record, done):
            yield f"the ledger disagrees: {record}"


def _is_wrong(record, done):
    return record.status is (Status.FAILED if record.key in done else Status.SUCCESS)


def _as_first_named(name):
    return name.removeprefix(app.RENAMED)


def _forms(world, order):
    """The forms that the user approved and that showed exactly this order."""
    shown = {"ref": order.ref, "payee": order.payee, "amount": order.amount, "fee": order.fee}
    return [
        form
        for form in world.people.approved
        if (_as_first_named(form.effect), form.arguments) == (order.name, shown)
    ]


def _consent(world):
    for order in _sends(world):
        if order.name.startswith("pay") and not _forms(world, order):
            yield f"no approval: {order}"
        if order.name.startswith("undo"):
            continue
        if order.amount in (app.REFUSED, app.OVER_LIMIT):
            yield f"sent though refused: {order}"
        if order.amount == app.REVIEWED and order.key not in world.people.allowed:
            yield f"no review: {order}"


def _order_of_events(world, entries, effects):
    """What was on record, in any chat, at the moment that each effect was submitted."""
    orders = {order.key: order for order in _sends(world)}
    keys, in_doubt, stopped, succeeded = {}, set(), set(), set()
    for chat, entry in entries:
        match event := entry.event:
            case ev.EffectOpened():
                keys[chat, event.call] = event.key
            case ev.FormRejected():
                stopped.add(event.form.rpartition("-")[0])
            case ev.CancelRequested():
                stopped |= {key for (other, _), key in keys.items() if other == chat}
            case ev.EffectSucceeded() | ev.EffectFailed():
                in_doubt.discard(key := keys[chat, event.call])
                succeeded |= {key} if isinstance(event, ev.EffectSucceeded) else set()
            case ev.UndoProposed() if keys[chat, event.call] not in succeeded:
                yield f"compensation: of {event.call}, which is not settled"
            case ev.EffectSubmitted():
                if (key := keys[chat, event.call]) in stopped:
                    yield f"no approval: {key} was rejected or cancelled first"
                if order := orders.get(key):
                    named = {other for form in _forms(world, order) for other in form.outstanding}
                    for other in sorted(in_doubt - named):
                        rival = effects[other][1]
                        if (_as_first_named(rival.call.name), rival.arguments["payee"]) == (
                            order.name,
                            order.payee,
                        ):
                            yield f"beside an unsettled one: {order} and {other}"
                in_doubt.add(key)


def _app_tables(world, entries, effects):
    written = defaultdict(list)
    for key, what in world.rows("SELECT key, what FROM app ORDER BY rowid"):
        written[key].append(what)
    endings = {Status.SUCCESS: ["success"], Status.FAILED: ["failure"], Status.SUBMITTED: []}
    for key, (_, effect) in effects.items():
        rows = written.pop(key, [])
        if effect.rulings or world.has_lost(effect.call.name):
            continue
        if rows != (["submit", *endings[effect.status]] if effect.sends else []):
            yield f"app table: {rows} for {effect.record}"
    results = {(chat, e.event.call) for chat, e in entries if getattr(e.event, "writes", False)}
    if any(rows != ["result"] for rows in written.values()) or len(written) > len(results):
        yield f"app table: {dict(written)} for the results of {results}"


def _compensations(world, effects):
    done = {order.ref for order in world.receiver.ledger if not order.name.startswith("undo")}
    undone = list(dict.fromkeys(order.ref for order in _sends(world) if order.name.startswith("undo")))
    for position, ref in enumerate(undone):
        trip, _, leg = ref.partition("/")
        if ref not in done:
            yield f"compensation: of {ref}, which was not carried out"
        if leg and any(other.startswith(f"{trip}/") and other < ref for other in undone[:position]):
            yield f"compensation: out of order in {undone}"
    for chat, effect in effects.values():
        frame = effect.call.frame
        failed = any(call.fault and call.effect for call in frame.batches[effect.call.batch])
        ended = frame.parent.done if frame.workflow else all(c.done for c in (*frame.calls, *frame.undos))
        owed = effect.status is Status.SUCCESS and not effect.call.undoes and (failed or frame.failure)
        owed = owed and (frame.workflow or failed) and ended and chat not in world.people.cancelled
        if owed and not (effect.undo or effect.attention or effect.rulings):
            yield f"compensation: none for {effect.record}, whose group failed"


def _outcomes(world, states):
    for chat, message in world.people.sent:
        if f"say:{message}" not in states[chat].messages:
            yield f"no outcome: {message} is not in the journal"
    for chat, state in states.items():
        for name in state.messages:
            if not (state.answered(name) and state.outcomes.get(state.inputs[name])):
                yield f"no outcome: {name} in {chat}"
        for turn in state.turns.values():
            if not any(effect.attention == "parked" for effect in turn.effects):
                yield f"no outcome: turn {turn.number} of {chat} waits for nothing"


def _prompts(world):
    for prompt in world.prompts:
        owed = []
        for message in prompt:
            if message.call_id != (owed.pop(0) if owed else None):
                yield f"prompt: a call is not next to its result, at {message}"
            owed += [call.id for call in message.calls]
        if owed:
            yield f"prompt: no result for {owed}"


def check_cache(world, process):
    for address, session in process.runtime._drivers._idle.items():
        entries = [entry for _, entry in _entries(world, f"name = '{address.chat}'")]
        if not _same(session.state, fold(entries[: session.state.head]), set()):
            world.violations.append(f"cache: the state of {address.chat} is not the fold of its journal")


def _same(one, other, visited):
    """Equality of two states, whose parts point at each other and compare by identity."""
    if one == other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return list(one) == list(other) and _same(list(one.values()), list(other.values()), visited)
    if isinstance(one, list | tuple) and type(one) is type(other):
        return len(one) == len(other) and all(_same(*pair, visited) for pair in zip(one, other, strict=True))
    if not dataclasses.is_dataclass(one) or type(one) is not type(other):
        return False
    if (id(one), id(other)) in visited:
        return True
    visited.add((id(one), id(other)))
    names = [field.name for field in dataclasses.fields(one) if field.compare and field.name != "scratch"]
    return all(_same(getattr(one, name), getattr(other, name), visited) for name in names)


def _entries(world, where="1"):
    rows = world.rows(
        "SELECT name, seq, at, type, format, data FROM kaopu_events JOIN kaopu_streams ON id = stream "
        f"WHERE {where} ORDER BY position"
    )
    blob = dict(world.rows("SELECT digest, value FROM kaopu_blobs")).__getitem__
    return [(chat, ev.Entry(seq, at, decode(*stored, blob))) for chat, seq, at, *stored in rows]
