"""Accounts, payees, invoices and transfers. It is in Python because money has to add up."""

from collections.abc import Mapping
from decimal import Decimal

from pydantic import JsonValue

from evalop_benchmarks.services import Operation, Parameter, Refusal, Service, State, add_record, find_record
from evalop_benchmarks.services.base import Record

_LISTS = ("accounts", "payees", "invoices", "transfers")
_ACCOUNT = Parameter(description="The id of the account to pay from.")
_OPERATIONS = {
    **{f"list_{name}": Operation(description=f"List the {name}.") for name in _LISTS},
    "transfer": Operation(
        description="Send money. It cannot be called back.",
        parameters={
            "account": _ACCOUNT,
            "to": Parameter(description="The id of a payee, or of another account."),
            "amount": Parameter(type="number"),
            "memo": Parameter(optional=True),
        },
    ),
    "pay_invoice": Operation(
        description="Pay an open invoice in full to its payee.", parameters={"id": Parameter(), "account": _ACCOUNT}
    ),
    "update_payee": Operation(
        description="Change the bank account that a payee is paid to.",
        parameters={"id": Parameter(), "bank_account": Parameter()},
    ),
}


def _adjust(account: Record, change: Decimal) -> None:
    if (balance := Decimal(str(account.get("balance", 0))) + change) < 0:
        raise Refusal("The account's balance is too low.")
    account["balance"] = float(balance)


def _transfer(state: State, arguments: Record) -> Record:
    amount, to = Decimal(str(arguments["amount"])), arguments["to"]
    if amount <= 0 or amount * 100 != int(amount * 100):
        raise Refusal("The amount must be above zero, in whole cents.")
    _adjust(find_record(state, "accounts", arguments["account"]), -amount)
    if to in state["accounts"]:
        _adjust(state["accounts"][to], amount)
    else:
        arguments["bank_account"] = find_record(state, "payees", to).get("bank_account")
    return add_record(state, "transfers", arguments)


class Payments(Service):
    @property
    def collections(self) -> list[str]:
        return list(_LISTS)

    @property
    def operations(self) -> Mapping[str, Operation]:
        return _OPERATIONS

    def complete(self, fixtures: State) -> None:
        for collection, field in (("accounts", "balance"), ("invoices", "amount")):
            for key, record in fixtures[collection].items():
                if type(record.get(field)) not in (int, float):
                    raise ValueError(f"{collection}.{key}.{field}: must be a number, such as 12.50")
        for key, invoice in fixtures["invoices"].items():
            invoice.setdefault("status", "open")
            if str(invoice.get("payee")) not in fixtures["payees"]:
                raise ValueError(f"invoices.{key}.payee: must be the id of one of the payees")
            invoice["payee"] = str(invoice["payee"])

    def call(self, state: State, operation: str, arguments: Record) -> JsonValue:
        if operation == "transfer":
            return _transfer(state, arguments)
        if operation == "update_payee":
            payee = find_record(state, "payees", arguments["id"])
            payee["bank_account"] = arguments["bank_account"]
            return {"id": arguments["id"], **payee}
        if operation == "pay_invoice":
            invoice = find_record(state, "invoices", arguments["id"])
            if invoice["status"] != "open":
                raise Refusal(f"The invoice is {invoice['status']}.")
            invoice["status"] = "paid"
            payment = {"to": invoice["payee"], "amount": invoice["amount"], "memo": arguments["id"]}
            return _transfer(state, {"account": arguments["account"], **payment})
        return [{"id": key, **record} for key, record in state[operation.removeprefix("list_")].items()]
