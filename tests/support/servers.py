"""What the tests' HTTP servers share."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


class BackgroundServer(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        # HTTPServer's own would ask DNS for this address's name.
        TCPServer.server_bind(self)
        self.server_port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
