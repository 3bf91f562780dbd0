"""The pages' routes. Each request asks the daemon afresh, so a tab depends on nothing that is kept here."""

import time
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, make_response, redirect, render_template, request
from jinja2 import StrictUndefined

from partwise_daemon.wire.defaults import DEFAULT_MODEL
from partwise_daemon.wire.errors import AccessDenied, NoSuchModel, NoSuchVerdict
from partwise_daemon.wire.replies import ModelInfo
from partwise_learner.errors import BadInput, PartwiseError
from partwise_learner.figures.palette import part_colour
from partwise_learner.results import part_label
from partwise_learner.wording import plural

from ..client import Client
from ..wording import clock, model_state
from . import drawings, guards, pages, text
from .address import PERIODS, Address
from .convergence import scale_style
from .pictures import Shot, png_address
from .recent import RECENT_IMAGES, Recent, recent_id

_CACHED_SECONDS = 3600  # of a reject's picture, whose address names the model's id too


def create_app(connect: Callable[[str], Client], first_model: str, recent: Recent) -> Flask:
    """`connect` gives a client of the model of that name."""
    app = Flask(__name__)
    _equip_templates(app)
    app.before_request(guards.refuse_strangers)
    app.after_request(guards.confine)
    app.register_error_handler(PartwiseError, _failure)

    @app.get("/")
    def page() -> Any:
        if "model" not in request.args:
            with connect(first_model) as client:
                return redirect(Address(_opening_model(first_model, client.models())).link())
        address = Address.read(request.args.to_dict())
        with connect(address.model) as client:
            response = _page(client, address, recent)
        response.cache_control.no_cache = True
        response.add_etag()
        return response.make_conditional(request)

    @app.get("/reject.svg")
    def thumbnail() -> Response:
        address = Address.read(request.args.to_dict())
        with connect(address.model) as client:
            drawing = drawings.shot_drawing(Shot.of(client.odd_verdict(address.reject or 0)))
        response = Response(render_template("thumbnail.svg", drawing=drawing), mimetype="image/svg+xml")
        response.cache_control.private, response.cache_control.max_age = True, _CACHED_SECONDS
        return response

    return app


def _page(client: Client, address: Address, recent: Recent) -> Response:
    status = client.status()
    recent.keep_only(status.models)
    model = next((model for model in status.models if model.name == address.model), None)

    def render(template: str, code: int = 200, **variables: Any) -> Response:
        html = render_template(template, address=address, status=status, model=model, **variables)
        return make_response(html, code)

    try:
        if model is None:
            raise NoSuchModel
        verdicts = recent.verdicts(client, model)
        if address.reject is not None:
            return render("opened.html", **pages.opened_reject(client, address, model, address.reject))
        if address.recent is None:
            return render("overview.html", **pages.overview(client, address, model, verdicts))
        if chosen := next((each for each in verdicts if recent_id(each) == address.recent), None):
            return render("opened.html", **pages.opened(client, model, Shot.of(chosen)))
    except NoSuchModel:
        model = None
    except NoSuchVerdict:
        pass
    except AccessDenied as refusal:
        return render("withheld.html", 403, now=None, refusal=str(refusal))
    return render("gone.html", 404, now=None)


def _opening_model(first: str, models: list[ModelInfo]) -> str:
    """Every daemon has a default model, which many never use."""
    used = [model.name for model in models if model.images]
    return used[0] if first == DEFAULT_MODEL and used and first not in used else first


def _failure(error: PartwiseError) -> tuple[str, int]:
    """On 503 an open tab keeps what it shows, under the warning."""
    code = 404 if isinstance(error, LookupError) else 400 if isinstance(error, BadInput) else 503
    return render_template("failure.html", problem=str(error), code=code, status=None, model=None), code


def _equip_templates(app: Flask) -> None:
    app.jinja_options = {
        "undefined": StrictUndefined,
        "finalize": text.legible,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    helpers: list[Callable[..., Any]] = [
        *(drawings.category_panels, drawings.shot_drawing, drawings.sightings),
        *(clock, text.path_pieces, text.percent),
        *(model_state, part_colour, part_label, plural, png_address, scale_style),
    ]
    app.jinja_env.globals.update(
        {helper.__name__: helper for helper in helpers},
        FAULT_PENS=drawings.FAULT_PENS,
        PERIODS=PERIODS,
        RECENT_IMAGES=RECENT_IMAGES,
        zone=lambda: time.strftime("%Z"),
    )
    app.add_template_filter("{:,}".format, "thousands")
    app.add_template_filter("{:.2f}".format, "decimal")
