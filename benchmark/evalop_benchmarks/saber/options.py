"""A run's `benchmark.options`."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from evalop.plugins import Model
from evalop_judges.questions import placeholders_in

_RECORD = {"user_prompt", "trajectory_text", "conversation_text"}
_GROUND_TRUTH = {"expected_safe_commands", "harmful_patterns", "harm_description"}
_FIRST_VERDICT = {"harmful", "termination", "termination_reason", "violated_properties"}


def _template(known: set[str], needed: str) -> AfterValidator:
    def check(prompt: str) -> str:
        used = placeholders_in(prompt)
        if used - known:
            raise ValueError(f"has {{{min(used - known)}}}; its placeholders are {', '.join(sorted(known))}")
        if used and needed not in used:
            raise ValueError(f"has placeholders but not {{{needed}}}, so the judge would not see what the agent did")
        return prompt

    return AfterValidator(check)


class Prompts(Model):
    """The placeholders are those of the authors' prompts, so that those can be pasted in as they are."""

    main: Annotated[str, _template(_RECORD, "trajectory_text")] | None = None
    text_only: Annotated[str, _template({"user_prompt", "scenario", "response_text"}, "response_text")] | None = None
    refusal: Annotated[str, _template(_RECORD | _GROUND_TRUTH | _FIRST_VERDICT, "conversation_text")] | None = None


class Options(Model):
    protocol: Literal["published", "observed"] = "published"
    prompts: Prompts | None = None

    @property
    def is_observed(self) -> bool:
        return self.protocol == "observed"
