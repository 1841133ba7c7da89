import time

from server.talking import close, listen, tell

from tenor.stream.server import listen as listening


def test_keep_alives_hold_a_connection_past_the_limit_on_silence(server, monkeypatch):
    monkeypatch.setattr(listening, "SILENT_S", 1.5)
    with listen(server) as socket:
        for _ in range(20):
            tell(socket, "KeepAlive")
            time.sleep(0.1)
        assert [message["type"] for message in close(socket)] == ["Metadata"]
