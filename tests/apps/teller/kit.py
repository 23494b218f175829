from kaopu import Confirm

NEW_NUMBER, DENIED, ALLOWED = "9999000000095566", "9999000000090013", "9999000000070007"


async def spent(bank):
    return 200_000 - (await bank.accounts("demo"))[0].balance


async def talk(chat, *texts):
    for text in texts:
        outcome = await chat.send(text)
    return outcome


async def pay(runtime, *texts, user="demo"):
    """Ask in a new chat, and approve each form that comes."""
    chat = runtime.chat(user=user)
    outcome = await talk(chat, *texts)
    while isinstance(outcome, Confirm):
        outcome = await chat.approve(outcome.id)
    return outcome


def shown(form):
    return {name: (field.value, field.source) for name, field in form.fields.items()}
