"""The document beside the form, in a browser."""

from tests.apps.teller.kit import NEW_NUMBER
from tests.apps.teller.test_bills import invoice
from tests.apps.teller.test_page import visit  # noqa: F401
from tests.browser import PHONE, browse, chromium, expect  # noqa: F401
from tests.documents.test_extract import printed

# ruff: noqa: F811 - fixtures from other modules


def give(page, content):
    page.locator("input[type=file]").set_input_files(
        {"name": "a.pdf", "mimeType": "application/pdf", "buffer": content}
    )


def test_a_document_fills_the_form_around_the_users_edit_and_is_known_once_paid(visit):
    page = visit()
    form = page.locator(".live-form")
    form.locator("[name=memo]").fill("my own words")
    give(page, printed(invoice().decode()))
    expect(form.locator("[name=amount]")).to_have_value("1060.00")
    expect(form.locator("[data-field=payee]")).to_contain_text("Document")
    expect(form.locator("[name=memo]")).to_have_value("my own words")

    form.locator("[name=amount]").focus()
    expect(page.locator(".doc-box.chosen")).to_have_attribute("data-name", "due")
    page.locator(".doc-field[data-name=date]").click()
    expect(page.locator(".doc-box.chosen")).to_have_attribute("data-name", "date")
    expect(page.locator(".doc-box.chosen")).to_be_in_viewport()

    form.get_by_role("button").click()
    expect(page.locator(".form.open")).to_contain_text("¥1,060 [from the document]")
    form.locator("[name=amount]").fill("1000")
    form.get_by_role("button").click()
    expect(page.locator(".form.open")).to_contain_text("The document asks for ¥1,060.")
    expect(page.locator(".form.open")).to_contain_text("my own words")
    page.locator(".form.open button.primary").click()
    expect(page.locator(".doc-notes")).to_contain_text("You already sent ¥1,000")
    expect(form.locator("[name=amount]")).to_have_value("")


def test_pasted_text_is_shown_as_text_and_its_doubts_stand_out(visit):
    page = visit(locale="zh-CN", **PHONE)
    expect(page.locator(".composer")).to_be_visible()
    paste = """text => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", text);
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    page.evaluate(paste, invoice(account=NEW_NUMBER, total="7,060.00", more="<img/src=x>").decode())
    expect(page.locator(".doc-page")).to_contain_text("<img/src=x>")
    expect(page.locator(".doc-field.doubtful[data-name=due]")).to_contain_text("不等于合计")
    expect(page.locator(".doc-notes")).to_contain_text("已保存的账号不同")
    expect(page.locator("[name=amount]")).to_have_css("border-top-style", "dashed")

    give(page, b"%PDF-1.7 cut")
    expect(page.get_by_role("alert")).to_contain_text("文件已损坏")
    page.get_by_role("button", name="收起单据").click()
    expect(page.locator("[name=amount]")).to_have_value("")
