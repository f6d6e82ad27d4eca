"""The operator's program."""

from evalop.control.kubernetes.installation import OperatorSettings
from evalop.control.kubernetes.watches import operate
from evalop.service.settings import run_service

run_service(operate, OperatorSettings)
