"""A Job's token: a signed statement of its work, which is also all that it may touch."""

import base64
import functools
import hmac
import re
from typing import Literal, Self

from evalop.api.base import Model
from evalop.records.ids import REFERENCE_AGENT, AttemptId, RunId
from evalop.store import layout

JobKind = Literal["prepare", "case", "judge"]
TOKEN_VARIABLE = "EVALOP_TOKEN"
GATEWAY_VARIABLE = "EVALOP_GATEWAY"
_CASE_FILE = re.compile(rf"{layout.CASES}[A-Za-z0-9~][-A-Za-z0-9_.~]*\.json")
_TRACE_FILE = re.compile(r"([0-9]{6}|report)\.json")
_REFERENCE_FILE = re.compile(
    rf"{layout.REFERENCES}([^/]+)/[0-9]\.json|{layout.TRACES}([^/]+)/{REFERENCE_AGENT}/1/[0-9]/[0-9]{{6}}\.json"
)


class BadToken(Exception):
    pass


def _signature(key: bytes, claims: str) -> str:
    return hmac.new(key, claims.encode(errors="replace"), "sha256").hexdigest()


class Grant(Model):
    kind: JobKind | Literal["operator"]
    run: RunId
    attempts: list[AttemptId] = []
    judging_key: str = ""
    expires: int

    def sign(self, key: bytes, job: str = "") -> str:
        """The Job's name is outside the claims, since an older plug-in image would refuse an unknown claim."""
        signed = f"{base64.urlsafe_b64encode(self.as_bytes()).decode()}.{job}"
        return f"{signed}.{_signature(key, signed)}"

    @staticmethod
    def job_of(token: str) -> str:
        return token.rpartition(".")[0].partition(".")[2]

    @classmethod
    def read(cls, token: str) -> Self:
        """For the token's holder, who has no key to check it with."""
        return cls.model_validate_json(base64.urlsafe_b64decode(token.partition(".")[0]))

    @classmethod
    @functools.lru_cache(maxsize=4096)
    def _authentic(cls, token: str, key: bytes) -> Self:
        claims, _, signature = token.rpartition(".")
        if not hmac.compare_digest(signature.encode(errors="replace"), _signature(key, claims).encode()):
            raise BadToken("The token was not issued by this installation.")
        return cls.read(token)

    @classmethod
    def verify(cls, token: str, key: bytes, now: float) -> Self:
        if (grant := cls._authentic(token, key)).expires < now:
            raise BadToken("The token has expired.")
        return grant

    def may_write(self, key: str) -> bool:
        match self.kind:
            case "prepare":
                return key in (layout.PLAN, layout.REJECTION) or bool(_CASE_FILE.fullmatch(key))
            case "case":
                return self._is_own_trace(key)
            case "judge":
                return any(
                    key in (layout.verdict(self.judging_key, attempt), layout.reference_request(attempt.case))
                    for attempt in self.attempts
                )
            case "operator":
                return False

    def may_read(self, key: str) -> bool:
        if key == layout.SNAPSHOT or any(key == layout.case(attempt.case) for attempt in self.attempts):
            return True
        if self.kind != "judge":
            return False
        closed = any(key == layout.closing_record(attempt) for attempt in self.attempts)
        return closed or self._is_own_trace(key) or self._is_of_reference(key) or self.may_write(key)

    def may_read_earlier(self, key: str) -> bool:
        """In another run of the namespace, for a run that takes attempts from one."""
        if self.kind == "prepare":
            return key == layout.PLAN or bool(_CASE_FILE.fullmatch(key))
        return self.kind == "judge" and (self._is_own_trace(key) or self._is_of_reference(key))

    def _is_of_reference(self, key: str) -> bool:
        found = _REFERENCE_FILE.fullmatch(key)
        return found is not None and any((found[1] or found[2]) == attempt.case for attempt in self.attempts)

    def _is_own_trace(self, key: str) -> bool:
        folder, _, name = key.rpartition("/")
        return bool(_TRACE_FILE.fullmatch(name)) and any(f"{folder}/" == layout.trace(own) for own in self.attempts)
