"""Lets a benchmark put its own questions to the agent's model, or work with none."""

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.api.run import Judge
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json
from evalop.plugins.panel import JudgeModel
from evalop.records.spending import Spend
from evalop.records.trace import ConclusionEvent
from evalop.runner.harnesses.base import Harness
from evalop.runner.model import AgentModel
from evalop.runner.session import Session


def as_judge(model: AgentModel, reference: ModelRef, endpoint: ModelEndpointSpec) -> JudgeModel:
    """The benchmark may answer an overflow by asking less. Any other failure ends the attempt."""

    def transport(request: Json) -> tuple[bytes, Spend]:
        model.clock.check()
        try:
            answer = model.ask(request)
        except ModelFailure as failure:
            if failure.fault is Fault.CONTEXT_OVERFLOW:
                raise
            raise model.ending(failure) from failure
        return answer.body, answer.receipt.spend

    return JudgeModel(Judge(name="agent", model=reference), endpoint, transport)


class Driven(Harness):
    def __init__(self, model: JudgeModel | None) -> None:
        self._model = model

    def act(self, session: Session) -> None:
        session.recorder.record(ConclusionEvent(conclusion=session.environment.drive(self._model)))
