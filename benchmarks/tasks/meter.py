"""A relay in front of the model's server, so that every framework's calls and tokens are counted alike."""

import hashlib
import json
import threading
import urllib.error
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Meter(ThreadingHTTPServer):
    """With `kept`, a folder, a request that was made before gets the same reply without the model."""

    def __init__(self, server: str, kept: Path | None) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.kept, self.counts = server.rstrip("/"), kept, Counter()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path: str, body: bytes | None) -> bytes:
        file = body and self.kept and self.kept / f"{hashlib.sha256(body).hexdigest()[:24]}.json"
        if file and file.exists():
            reply = json.loads(file.read_bytes())["reply"]
        else:
            request = urllib.request.Request(self.upstream + path, body, {"Content-Type": "application/json"})
            reply = json.load(_DIRECT.open(request))
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps({"request": json.loads(body), "reply": reply}))
        if usage := reply.get("usage"):
            self.counts.update(calls=1, read=usage["prompt_tokens"], wrote=usage["completion_tokens"])
        return json.dumps(reply).encode()


class _Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        try:
            status, reply = 200, self.server.answer(self.path, body)
        except urllib.error.HTTPError as error:
            status, reply = error.code, error.read()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_) -> None:
        pass
