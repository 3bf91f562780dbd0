"""Video files, and cameras served on loopback over HTTP and RTSP."""

import base64
import contextlib
import io
import itertools
import re
import socketserver
import struct
import threading
import time
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from partwise_learner.images import to_picture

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


def numbers(source):
    return [number_of(to_picture(image)) for image in source]


def write_video(path, pictures, rate=10, codec="libx264", matrix=None, muxer=None, **encoder):
    """`pictures` are arrays or frames. `matrix` is the display matrix's (a, b, c, d)."""
    frames = [
        picture if isinstance(picture, av.VideoFrame) else av.VideoFrame.from_image(Image.fromarray(picture))
        for picture in pictures
    ]
    with av.open(str(path), "w", container_options=muxer) as container:
        container.metadata["title"] = TITLE
        stream = container.add_stream(codec, rate, height=frames[0].height, width=frames[0].width)
        for name, value in encoder.items():
            setattr(stream.codec_context, name, value)
        if matrix:
            a, b, c, d = (round(value * 2**16) for value in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 2**30])
        for frame in frames:
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sound_ts(seconds, pid=0x200):
    """An MPEG-TS of silence, with no video."""
    muxer = {"mpegts_start_pid": str(pid)}
    with av.open(data := io.BytesIO(), "w", "mpegts", container_options=muxer) as container:
        stream = container.add_stream("mp2", 32000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 32000 * seconds), np.int16), layout="mono")
        frame.sample_rate, frame.pts = 32000, 0
        container.mux(stream.encode(frame) + stream.encode())
    return data.getvalue()


def encoded(picture, kind="JPEG", **options):
    Image.fromarray(picture).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def response(body=b"", status=200, length=None):
    """An HTTP answer. With `length=False` only hanging up marks its end."""
    header = "" if length is False else f"Content-Length: {length or len(body)}\r\n"
    return f"HTTP/1.0 {status} X\r\n{header}\r\n".encode() + body


def mjpeg_part(jpeg):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


@contextlib.contextmanager
def answering(*responses):
    """Gives the URL of a server that sends each response in turn, and then the last for ever."""
    turns = itertools.chain(responses, itertools.repeat(responses[-1]))

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                while self.rfile.readline().strip():
                    pass
                self.wfile.write(next(turns))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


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
            self.wfile.write(mjpeg_part(encoded(np.asarray(picture))))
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
