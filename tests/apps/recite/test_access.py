from benchmarks.exhaustion import empty_paragraphs


async def test_a_child_cannot_erase_themselves_by_any_route_and_a_parent_can_revoke_their_links(coach):
    mum = await coach.client("mum")
    child = (await mum.post("/pupils", json={"name": "小雨"})).json()["id"]
    own = await coach.client(child)
    for route in (f"/pupils/{child}", f"{coach.url}/api/users/{child}", f"{coach.url}/api/%75sers/{child}"):
        assert (await own.delete(route)).status_code == 403
    assert len((await mum.read("/family"))["children"]) == 1

    stranger = await coach.client("stranger")
    assert (await stranger.delete(f"/pupils/{child}/link")).status_code == 404
    assert (await own.get("/family")).is_success
    assert (await mum.delete(f"/pupils/{child}/link")).status_code == 204
    assert (await own.get("/family")).status_code == 401
    assert (await mum.delete(f"{coach.url}/api/users/mum")).is_success


async def test_a_file_that_is_too_much_to_read_is_refused_in_the_users_language(coach):
    mum = await coach.client("mum")
    reply = await mum.post("/texts/import?filename=a.docx&language=zh", content=empty_paragraphs())
    assert (reply.status_code, "太费内存" in reply.json()["detail"]) == (422, True)
