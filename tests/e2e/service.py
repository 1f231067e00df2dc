"""A gRPC service with every kind of call, for test_forward.py. Its messages are plain bytes."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


class Service:
    def __init__(self, address="127.0.0.1:0", credentials=None):
        self.events = queue.Queue()
        self.health = queue.Queue()
        self.server = grpc.server(
            ThreadPoolExecutor(40), options=[("grpc.max_receive_message_length", -1)]
        )
        shop = {
            "Echo": grpc.unary_unary_rpc_method_handler(self.echo),
            "Hang": grpc.unary_unary_rpc_method_handler(self.hang),
            "Refuse": grpc.unary_unary_rpc_method_handler(self.refuse),
            "Count": grpc.unary_stream_rpc_method_handler(self.count),
            "Join": grpc.stream_unary_rpc_method_handler(self.join),
            "Talk": grpc.stream_stream_rpc_method_handler(self.talk),
        }
        health = {
            "Check": grpc.unary_unary_rpc_method_handler(lambda *_: self.health.get()),
            "Watch": grpc.unary_stream_rpc_method_handler(self.watch),
        }
        self.server.add_generic_rpc_handlers(
            [
                grpc.method_handlers_generic_handler("shop.Shop", shop),
                grpc.method_handlers_generic_handler("grpc.health.v1.Health", health),
            ]
        )
        port = (
            self.server.add_secure_port(address, credentials)
            if credentials
            else self.server.add_insecure_port(address)
        )
        self.address = f"127.0.0.1:{port}"
        self.server.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.stop(0).wait()

    def echo(self, request, context):
        self.metadata = [tuple(entry) for entry in context.invocation_metadata()]
        self.time_left = context.time_remaining()
        context.send_initial_metadata([("head", "1"), ("head", "2")])
        context.set_trailing_metadata([("tail-bin", b"\0\xff")])
        return request

    def hang(self, request, context):
        ended = threading.Event()
        if not context.add_callback(ended.set):
            ended.set()
        self.events.put("began")
        ended.wait()
        self.events.put("ended")
        return request

    def refuse(self, request, context):
        self.events.put("refused")
        context.set_trailing_metadata([("grpc-status-details-bin", b"\x08\x09more")])
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "nö stock")

    def count(self, request, context):
        count, size = map(int, request.split())
        for self.counted in range(count):
            yield str(self.counted).encode().ljust(size)
        context.abort(grpc.StatusCode.OUT_OF_RANGE, "no more")

    def join(self, requests, context):
        return b"+".join(requests)

    def talk(self, requests, context):
        context.send_initial_metadata([("ready", "yes")])
        for request in requests:
            yield request.upper()

    def watch(self, request, context):
        context.add_callback(lambda: self.health.put(None))
        yield from iter(self.health.get, None)
