"""Why a model call failed. Providers have no common form for this, so it is read from the status and the words."""

import re
from enum import StrEnum
from http import HTTPStatus

from evalop.records.spending import Usage


class Fault(StrEnum):
    RATE_LIMITED = "RateLimited"
    OUTAGE = "Outage"

    KEY_REJECTED = "KeyRejected"
    QUOTA_EXHAUSTED = "QuotaExhausted"
    NOT_FOUND = "NotFound"
    UNTRUSTED = "Untrusted"
    SECRET_UNUSABLE = "SecretUnusable"

    CONTEXT_OVERFLOW = "ContextOverflow"
    CONTENT_BLOCKED = "ContentBlocked"
    MISALIGNED = "Misaligned"
    """The provider's own monitor found that the agent was overstepping."""
    REFUSED = "Refused"
    POSTPONED = "Postponed"
    """The gateway held the call for as long as it may, for a spent budget or a stalled endpoint."""

    @property
    def may_pass(self) -> bool:
        return self in (Fault.RATE_LIMITED, Fault.OUTAGE)

    @property
    def needs_a_person(self) -> bool:
        """Every other call of that model would fail in the same way."""
        return self in _LASTING


_LASTING = {Fault.KEY_REJECTED, Fault.QUOTA_EXHAUSTED, Fault.NOT_FOUND, Fault.UNTRUSTED, Fault.SECRET_UNUSABLE}
_OVERLOADED = 529
_BY_STATUS: dict[int, Fault] = {
    HTTPStatus.UNAUTHORIZED: Fault.KEY_REJECTED,
    HTTPStatus.PAYMENT_REQUIRED: Fault.QUOTA_EXHAUSTED,
    HTTPStatus.FORBIDDEN: Fault.KEY_REJECTED,
    HTTPStatus.NOT_FOUND: Fault.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED: Fault.NOT_FOUND,
    HTTPStatus.REQUEST_TIMEOUT: Fault.OUTAGE,
    HTTPStatus.CONFLICT: Fault.OUTAGE,
    HTTPStatus.TOO_MANY_REQUESTS: Fault.RATE_LIMITED,
    _OVERLOADED: Fault.RATE_LIMITED,
}
# In order. Each counts only under its own statuses, since a message about throttling also speaks of tokens.
_BY_WORDS = (
    (Fault.CONTEXT_OVERFLOW, {500}, r"maximum context length|exceeds? the (available )?context"),
    (
        Fault.QUOTA_EXHAUSTED,
        {200, 400, 403, 429},
        r"insufficient_quota|credit balance|billing_(hard|not|error)|usage limits|key limit",
    ),
    (Fault.MISALIGNED, {200, 400, 403}, r"misalignment_policy_violation"),
    (Fault.KEY_REJECTED, {400}, r"api[ _]key[ _](not valid|invalid|not found|expired)|(incorrect|a valid) api key"),
    (Fault.KEY_REJECTED, {400}, r"invalid authorization header"),
    (Fault.NOT_FOUND, {400}, r"model_not_found|invalid model name|not a valid model"),
    (Fault.REFUSED, {429}, r"request too large"),
    (Fault.RATE_LIMITED, {200}, r"rate_limit|overloaded_error|throttl|please wait|\"code\": ?429"),
    (
        Fault.CONTENT_BLOCKED,
        {200, 400, 403},
        r"content[_ ]filter|content[_ ]?policy|invalid_prompt|(bio|cyber)_policy|policy_violation|was flagged"
        r"|content exists risk|data_inspection_failed|violates usage guidelines",
    ),
    (
        Fault.CONTEXT_OVERFLOW,
        {200, 400, 413, 422},
        r"context[_ ]?(length|size|window|limit)|(prompt|input) is too long|too many tokens|maximum model length"
        r"|exceeds the maximum (number of tokens|allowed length)|request_too_large|maximum prompt length"
        r"|max_tokens must be at least 1, got (-|0)|reduce the length of the messages|exceeded model token limit"
        r"|`inputs` tokens \+ `max_new_tokens`|`inputs` must have less than|tokens exceed the configured limit"
        r"|maximum allowed input length|range of input length|prompt exceeds max",
    ),
)
_FILTERS = re.compile(
    r"content[-_]filter.*|(image_)?(safety|prohibited_content|recitation)|language|blocklist|spii|model_armor|sensitive|refusal"
    r"|guardrail_intervened|error_toxic",
    re.IGNORECASE,
)
_ECHO = re.compile(r"""['"]input\\?['"]:|input_value=""")
"""Where a validation error starts to quote the request, whose words are the agent's."""


class ModelFailure(Exception):
    def __init__(
        self,
        message: str,
        fault: Fault = Fault.REFUSED,
        *,
        retry_after: float = 0,
        usage: Usage | None = None,
        is_overload: bool = False,
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.is_overload = fault is Fault.RATE_LIMITED or (is_overload and fault.may_pass)
        """Fewer calls at once might have got through."""
        self.usage = usage
        """What the provider charges for all the same."""


def fault_of_finish(*reasons: object) -> Fault | None:
    """From why a reply ended, in the provider's words or a router's."""
    if any(_FILTERS.fullmatch(str(each)) for each in reasons):
        return Fault.CONTENT_BLOCKED
    is_full = any(each in ("model_context_window_exceeded", "model_length") for each in reasons)
    return Fault.CONTEXT_OVERFLOW if is_full else None


def fault_of(status: int, body: str) -> Fault:
    """A status of 200 stands for an error that came inside a reply."""
    body = _ECHO.split(body, maxsplit=1)[0]
    for fault, statuses, words in _BY_WORDS:
        if status in statuses and re.search(words, body, re.IGNORECASE):
            return fault
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return Fault.NOT_FOUND
    is_passing = status == HTTPStatus.OK or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return _BY_STATUS.get(status, Fault.OUTAGE if is_passing else Fault.REFUSED)
