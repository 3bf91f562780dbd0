"""Video files, and cameras served on loopback over HTTP and RTSP."""

import base64
import contextlib
import io
import re
import socketserver
import struct
import threading
import time
from fractions import Fraction

import av
import numpy as np
from PIL import Image

PASSWORD = "s3cret"
TITLE = "Cafe at noon"
_CREDENTIALS = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()


def numbered_picture(number):
    """A picture from which `number_of` reads 0 to 15 back, even after compression."""
    picture = np.zeros((96, 128, 3), np.uint8)
    picture[:48, 8 * (number % 16) :][:, :8] = 255
    return picture


def number_of(picture):
    return int(picture[:40].reshape(40, 16, -1).mean(axis=(0, 2)).argmax())


def write_video(path, pictures, rate=10, rotation=0, codec="libx264"):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = TITLE
        stream = container.add_stream(codec, rate, height=pictures[0].shape[0], width=pictures[0].shape[1])
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(Image.fromarray(picture))))
        container.mux(stream.encode())
    return path


class Camera(socketserver.ThreadingTCPServer):
    """Asks for a password, sends `picture(n)` for ever, and hangs up after `frames` on each connection."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, scheme, picture=numbered_picture, frames=10**9, port=0):
        super().__init__(("127.0.0.1", port), {"http": _Mjpeg, "rtsp": _Rtsp}[scheme])
        self.picture, self.frames, self.sent, self.connections = picture, frames, 0, 0
        self.url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{self.server_address[1]}/live?token={PASSWORD}"
        self._closed = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def pictures(self):
        self.connections += 1
        for _ in range(self.frames):
            if self._closed:
                return
            self.sent += 1
            yield Image.fromarray(self.picture(self.sent))
            time.sleep(0.02)

    def __exit__(self, *exception):
        self._closed = True
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    timeout = 30

    def handle(self):
        with contextlib.suppress(OSError):
            while request := b"".join(iter(lambda: self.rfile.readline().rstrip(b"\r\n") or None, None)):
                if _CREDENTIALS not in request.decode():
                    self.reply(request, "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"')
                elif self.answer(request):
                    return

    def reply(self, request, status, *headers, body=""):
        sequence = re.search(rb"CSeq: (\d+)", request)
        start = f"RTSP/1.0 {status}\r\nCSeq: {int(sequence[1])}" if sequence else f"HTTP/1.0 {status}"
        length = [f"Content-Length: {len(body)}"] if sequence or status != "200 OK" else []
        self.wfile.write("\r\n".join([start, *headers, *length, "", body]).encode())


class _Mjpeg(_Handler):
    def answer(self, request):
        self.reply(request, "200 OK", "Content-Type: multipart/x-mixed-replace; boundary=frame")
        for picture in self.server.pictures():
            picture.save(jpeg := io.BytesIO(), "JPEG")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
        return True


class _Rtsp(_Handler):
    def answer(self, request):
        media = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
        transport = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"
        self.reply(request, "200 OK", "Session: 1", transport, body=media * request.startswith(b"DESCRIBE"))
        if request.startswith(b"PLAY"):
            self.play()
        return request.startswith(b"PLAY")

    def play(self):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv420p"
        encoder.time_base, encoder.options = Fraction(1, 50), {"tune": "zerolatency", "threads": "1"}
        sequence = 0
        for number, picture in enumerate(self.server.pictures()):
            for packet in encoder.encode(av.VideoFrame.from_image(picture)):
                for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]:
                    sequence += 1
                    rtp = struct.pack(">BBHII", 0x80, 96, sequence % 2**16, number * 1800, 1) + unit
                    self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
