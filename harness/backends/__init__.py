"""What a backend plugin needs."""

from harness.backends.failures import ItemFailed, Retry, Stop, Throttled, from_status, retry_delay
from harness.backends.hosted import (
    BatchClient,
    Client,
    HostedBackend,
    HostedOptions,
    ProviderOptions,
    Results,
    require_key,
)
from harness.backends.local import Engine, LocalBackend, LocalOptions
from harness.backends.requests import (
    Answer,
    Chat,
    Classified,
    Classify,
    Ending,
    Filling,
    Gap,
    Message,
    Reply,
    Request,
    Usage,
)
from harness.settings.options import operational, option

__all__ = [
    "Answer",
    "BatchClient",
    "Chat",
    "Classified",
    "Classify",
    "Client",
    "Ending",
    "Engine",
    "Filling",
    "Gap",
    "HostedBackend",
    "HostedOptions",
    "ItemFailed",
    "LocalBackend",
    "LocalOptions",
    "Message",
    "ProviderOptions",
    "Reply",
    "Request",
    "Results",
    "Retry",
    "Stop",
    "Throttled",
    "Usage",
    "from_status",
    "operational",
    "option",
    "require_key",
    "retry_delay",
]
