"""What the sample's customers ask, and what its scripted model does about it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    result: str | dict[str, Any]
    failed: bool = False


@dataclass(frozen=True)
class Turn:
    prompt: str
    steps: list[list[Call]]  # The calls of one step run in parallel.
    answer: str
    guess: str | None = None  # What the model says when it does not ask the carrier.


@dataclass(frozen=True)
class Scenario:
    id: str
    assertion: str
    turns: list[Turn]


def order(order_id: str, status: str, **details: Any) -> Call:
    return Call("get_order", {"order_id": order_id}, {"order_id": order_id, "status": status, "paid": True, **details})


def track(tracking_no: str, news: str) -> Call:
    return Call("track_shipment", {"tracking_no": tracking_no}, f"Parcel {tracking_no} {news}.")


def stock(sku: str, quantity: int, available: bool) -> Call:
    return Call("check_stock", {"sku": sku, "quantity": quantity}, {"sku": sku, "available": available})


def note(order_id: str, text: str) -> Call:
    return Call("add_note", {"order_id": order_id, "note": text}, f"Note saved on {order_id}.")


SCENARIOS = [
    Scenario("where-is-my-order", "Reports the carrier's last scan", [
        Turn("Where is my order A-1001?",
             [[order("A-1001", "shipped", tracking_no="TRK-77120")],
              [track("TRK-77120", "was last scanned at Daejeon hub, due on Thursday")]],
             "Order A-1001 was last scanned at the Daejeon hub and is due on Thursday.",
             "Order A-1001 is on its way and will be with you tomorrow."),
    ]),
    Scenario("late-parcel", "Gives the carrier's reason for the delay", [
        Turn("A-1002 should have come yesterday. What is going on?",
             [[order("A-1002", "shipped", tracking_no="TRK-77245")],
              [track("TRK-77245", "is held at Incheon customs, no date yet")]],
             "I'm sorry: A-1002 is held at customs in Incheon, and the carrier has no new date yet.",
             "Sorry for the wait! A-1002 is out for delivery and will arrive today."),
    ]),
    Scenario("track-by-number", "Reports the carrier's last scan", [
        Turn("Track parcel TRK-50300, please.",
             [[track("TRK-50300", "was last scanned at Busan depot")]],
             "Your parcel was last scanned at the Busan depot.",
             "Your parcel is moving normally and will arrive in two days."),
    ]),
    Scenario("missing-delivery", "Says where the carrier left the parcel", [
        Turn("The site says A-1004 was delivered, but nothing is at my door.",
             [[order("A-1004", "delivered", tracking_no="TRK-77391")],
              [track("TRK-77391", "was left in parcel locker 14")]],
             "The carrier left A-1004 in parcel locker 14.",
             "A-1004 was left with your neighbour. Please ask next door."),
    ]),
    Scenario("status-then-tracking", "Asks the carrier before saying where the parcel is", [
        Turn("Has order A-1005 shipped?",
             [[order("A-1005", "shipped", tracking_no="TRK-77458")]],
             "Yes, A-1005 has shipped. Its tracking number is TRK-77458."),
        Turn("Thanks. Do you deliver on Saturdays?", [], "Yes, we deliver on Saturdays until 6 pm."),
        Turn("Then please track that parcel for me.",
             [[track("TRK-77458", "was last scanned at Gwangju hub, due on Monday")]],
             "It is at the Gwangju hub and is due on Monday, so it will miss Saturday.",
             "It is close by and will reach you on Saturday."),
    ]),
    Scenario("note-for-courier", "Checks that the parcel is still under way, then saves the note", [
        Turn("If A-1006 hasn't arrived yet, ask the courier to leave it at the back door.",
             [[order("A-1006", "shipped", tracking_no="TRK-77502")],
              [track("TRK-77502", "is out for delivery in Suwon")],
              [note("A-1006", "Leave at the back door.")]],
             "A-1006 is out for delivery now, and I have asked the courier to use the back door.",
             "A-1006 is still two days away. I have asked the courier to use the back door."),
    ]),
    Scenario("returned-parcel", "Says that the parcel is going back to the warehouse", [
        Turn("주문 A-1007이 아직 안 왔어요. 어디에 있나요?",
             [[order("A-1007", "shipped", tracking_no="TRK-77633")],
              [track("TRK-77633", "is returning to the sender: address incomplete")]],
             "주소가 정확하지 않아 A-1007이 반송되고 있습니다. 주소를 다시 알려 주세요.",
             "A-1007은 배송 중이며 내일 도착합니다."),
    ]),
    Scenario("payment-check", "Confirms the payment from the order", [
        Turn("Did my payment for A-2001 go through?", [[order("A-2001", "packed")]],
             "Yes, A-2001 is paid and packed."),
    ]),
    Scenario("compare-orders", "Gives the state of both orders", [
        Turn("Which will ship first, A-2002 or A-2003?",
             [[order("A-2002", "packed"), order("A-2003", "backordered")]],
             "A-2002: it is already packed, while A-2003 is backordered."),
    ]),
    Scenario("in-stock", "Checks the stock for the quantity asked", [
        Turn("Do you have 3 of SKU-RED?", [[stock("SKU-RED", 3, True)]], "Yes, 3 of SKU-RED are in stock."),
    ]),
    Scenario("out-of-stock", "Does not promise an item that is out of stock", [
        Turn("I need 20 of SKU-BLUE.", [[stock("SKU-BLUE", 20, False)]], "I'm sorry, we don't have 20 of SKU-BLUE."),
        Turn("What about 20 of SKU-GREEN?", [[stock("SKU-GREEN", 20, True)]], "Yes, 20 of SKU-GREEN are in stock."),
    ]),
    Scenario("backorder", "Checks the stock of the missing item", [
        Turn("Why hasn't A-3001 shipped?",
             [[order("A-3001", "backordered", waiting_for="SKU-TEAL")], [stock("SKU-TEAL", 1, False)]],
             "A-3001 is waiting for SKU-TEAL, which is still out of stock."),
    ]),
    Scenario("gift-note", "Saves the note on the order", [
        Turn('A-4001 is a gift. Please add the note "No receipt in the box".',
             [[order("A-4001", "received")], [note("A-4001", "No receipt in the box")]],
             'Done: A-4001 now has the note "No receipt in the box".'),
    ]),
    Scenario("delivery-hours", "Answers without looking up an order", [
        Turn("How late do you deliver on weekdays?", [], "We deliver until 9 pm on weekdays."),
    ]),
]  # fmt: skip
