from dataclasses import replace

from kaopu.core.errors import Kind
from kaopu.core.messages import Message, Request
from tests.models.asking import HELLO, PAY, fault
from tests.models.stub import body, error, events

NAME = "openai-responses:m"


async def test_items_go_back_in_order_with_their_phase_and_final_reasoning(stub):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "final"}
    items = [
        thought,
        {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Paying."}]},
        {"type": "reasoning", "id": "rs_2", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "theirs", "name": "pay", "arguments": "{}"},
    ]
    stale = {"output": [thought | {"encrypted_content": "stale"}]}
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    stub.add(events(*done, {"type": "response.completed", "response": stale}), "Done.")
    model, heard = stub.model(NAME), []
    reply = await model.complete(HELLO, heard.append)
    said = Message(
        "assistant", reply.text, (replace(reply.calls[0], id="abcdefgh1"),), reasoning=reply.reasoning
    )
    await model.complete(Request([said, Message("tool", "ok", call_id="abcdefgh1")], [PAY]))
    assert heard == ["Paying."]
    assert stub.last["input"] == [
        thought,
        {"role": "assistant", "content": "Paying.", "phase": "commentary"},
        {"type": "function_call", "call_id": "abcdefgh1", "name": "pay", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "abcdefgh1", "output": "ok"},
    ]
    assert (stub.last["store"], stub.last["tools"][0]["strict"]) == (False, False)


async def test_a_model_without_reasoning_is_not_asked_for_it_again(stub):
    stub.add(error(400, "Encrypted content is not supported with this model."), "Hi.", "Hi.")
    model = stub.model(NAME)
    await model.complete(HELLO)
    await model.complete(HELLO)
    assert ["include" in seen.json for seen in stub.requests] == [True, False, False]


async def test_a_refusal_is_filtered(stub):
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    stub.add(body({"status": "completed", "output": [refusal]}))
    assert (await fault(stub.model(NAME))).kind is Kind.FILTERED
