"""The part of an arrowfit plugin in Python that is the same for every learner."""

import hmac
import json
import os
import secrets
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

PROTOCOL_VERSION = 1

# learner.proto is compiled as it is loaded, from beside this file or from arrowfit's source.
_HERE = Path(__file__).resolve().parent
sys.path += [str(_HERE), str(_HERE.parent.parent / "learner" / "protocol" / "v1")]
messages: Any = grpc.protos("learner.proto")


class RefusalError(Exception):
    """An error whose message is for the user."""


@dataclass(frozen=True)
class Texts:
    """The token indices and weights of all the texts of a batch, row by row, in compressed sparse row form."""

    column_count: int
    offsets: NDArray[np.int32]
    tokens: NDArray[np.int32]
    weights: NDArray[np.float32]

    def get_tokens(self, row: int, text: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Returns the token indices and weights in row of the text column whose offset is text."""
        index = row * self.column_count + text
        token_range = slice(self.offsets[index], self.offsets[index + 1])
        return self.tokens[token_range], self.weights[token_range]


@dataclass(frozen=True)
class Batch:
    """Rows of features. Each other field is None if the host did not send it."""

    features: NDArray[np.float32]
    target: NDArray[Any] | None
    weight: NDArray[np.float32] | None
    ranks: NDArray[np.float32] | None = None
    categories: NDArray[np.int32] | None = None
    texts: Texts | None = None
    fold: NDArray[np.int32] | None = None


def read_batch(message: Any) -> Batch:
    """Returns read-only views of a Batch message's Arrow record."""
    record = pa.ipc.open_stream(message.arrow).read_next_batch()
    features = _read_column(record, "features")
    if features is None:  # a typed plan on a table with no numbers
        features = np.empty((record.num_rows, 0), np.float32)
    return Batch(
        features=features,
        target=_read_column(record, "target"),
        weight=_read_column(record, "weight"),
        ranks=_read_column(record, "ranks"),
        categories=_read_column(record, "categories"),
        texts=_read_texts(record),
        fold=_read_column(record, "fold"),
    )


def _read_column(record: Any, name: str) -> Any:
    if name not in record.schema.names:
        return None
    column = record.column(name)
    if pa.types.is_fixed_size_list(column.type):
        return column.flatten().to_numpy().reshape(len(column), column.type.list_size)
    return column.to_numpy()


def _read_texts(record: Any) -> Texts | None:
    if "tokens" not in record.schema.names:
        return None
    rows = record.column("tokens")
    token_lists = rows.flatten()
    return Texts(
        column_count=rows.type.list_size,
        offsets=token_lists.offsets.to_numpy(),
        tokens=token_lists.values.to_numpy(),
        weights=record.column("token_weights").flatten().values.to_numpy(),
    )


def log(level: str, message: str, **fields: object) -> None:
    """Writes a line that joins the host's log."""
    print(json.dumps({"level": level, "message": message, **fields}), file=sys.stderr, flush=True)


def serve(**methods: Callable[[Any], Any]) -> None:
    """Answers the calls of the Learner service, named as in learner.proto, until the host goes."""
    if os.environ.get("ARROWFIT_PLUGIN") != "learner":
        print("This is a plugin that arrowfit starts by itself: see arrowfit train --learner.", file=sys.stderr)
        sys.exit(2)
    service = messages.DESCRIPTOR.services_by_name["Learner"]
    handlers = {name: _handler(method, service.methods_by_name[name]) for name, method in methods.items()}
    server = grpc.server(
        ThreadPoolExecutor(max_workers=1),
        handlers=[grpc.method_handlers_generic_handler(service.full_name, handlers)],
        interceptors=[_TokenCheck(os.environ["ARROWFIT_PLUGIN_TOKEN"])],
        options=[("grpc.max_receive_message_length", -1), ("grpc.so_reuseport", 0)],
    )
    # Neither kind of address is a file, which a kill would leave behind.
    if sys.platform == "linux":
        name = f"arrowfit-{secrets.token_hex(16)}"
        server.add_insecure_port(f"unix-abstract:{name}")
        address = f"unix|@{name}"
    else:
        address = f"tcp|127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    print(f"\n1|{PROTOCOL_VERSION}|{address}|grpc", flush=True)
    _wait_for_host_to_go()
    os._exit(0)  # a call may still be running


def _wait_for_host_to_go() -> None:
    if descriptor := os.environ.get("ARROWFIT_PLUGIN_SOCKET"):
        os.read(int(descriptor), 1)
    else:
        threading.Event().wait()  # on Windows the host's job object ends this process


def _check_host_support(job: Any, plan: Any) -> None:
    if (plan.typed or plan.folds or plan.survey_folds) and not job.supports_typed_inputs:
        raise RefusalError("it needs typed inputs or folds, which this arrowfit does not provide: upgrade arrowfit")


def _handler(method: Callable[[Any], Any], descriptor: Any) -> Any:
    def call(request: Any, context: Any) -> Any:
        try:
            reply = method(request)
            if descriptor.name == "Start":
                _check_host_support(request, reply)
            return reply
        except RefusalError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except Exception as error:  # noqa: BLE001 - gRPC would wrap it in words of its own
            sys.excepthook(type(error), error, error.__traceback__)
            context.abort(grpc.StatusCode.UNKNOWN, f"{type(error).__name__}: {error}")

    return grpc.unary_unary_rpc_method_handler(
        call,
        request_deserializer=getattr(messages, descriptor.input_type.name).FromString,
        response_serializer=lambda reply: reply.SerializeToString(),
    )


@dataclass(frozen=True)
class _TokenCheck:
    """Refuses a call without the host's token, before its message is read."""

    token: str

    def intercept_service(self, proceed: Callable[[Any], Any], call: Any) -> Any:
        given = dict(call.invocation_metadata).get("arrowfit-token", "")
        if hmac.compare_digest(given.encode(), self.token.encode()):
            return proceed(call)
        return grpc.stream_stream_rpc_method_handler(
            lambda _, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "only this plugin's host may call it")
        )
