"""The promises of a member and its log, in the narrow windows that a real fault seldom hits."""

import asyncio

import pytest
from loopback import Loopback

import ainet
from ainet.testing.build import cell, program
from ainet_impl.cluster.wires.channels import Channels
from ainet_impl.cluster.wires.logs import Fenced, Logs, Turn
from ainet_impl.cluster.wires.member import Member
from ainet_impl.cluster.wires.messages import HUB, Outbox, Packet, Start, Status
from ainet_impl.runtime import sealing
from ainet_semantics.ir.limits import Cutoff


class Mirror:
    def __init__(self):
        self.outbox, self.clock, self.taken = Outbox(), 0, []

    def take(self, packets):
        self.taken += [each.seq for each in packets]
        self.outbox[HUB].append(Start())
        return iter(())


def packet(seq, epoch=(0, 0)):
    return Packet("net", (HUB, "0"), seq, 0, [Start()], epoch=epoch)


def opened(folder, token):
    logs = Logs(folder, "node")
    logs.take_over(token)
    return logs.open("run", "member", may_be_new=True)


def test_a_packet_is_due_once_and_in_order_and_never_from_a_replaced_owner():
    channels = Channels("net", "0", lambda: 0)
    assert [channels.accept(packet(seq, (0, 2))) for seq in (2, 2, 1)] == [True, False, True]
    assert [each.seq for each in channels.due()] == [1, 2]
    for each in channels.due():
        channels.note(each)
    assert not channels.accept(packet(1, (0, 2)))
    assert not channels.accept(packet(3, (0, 1)))
    assert not channels.due()


@pytest.mark.parametrize("write", [lambda log: log.append(Turn()), lambda log: log.extend([Turn()])])
def test_what_a_replaced_owner_writes_fails_and_is_not_in_its_successors_log(tmp_path, write):
    with opened(tmp_path, 1) as stale:
        stale.append(Turn([packet(1)]))
        with opened(tmp_path, 2) as successor:
            with pytest.raises(Fenced):
                write(stale)
            with pytest.raises(Fenced):
                stale.page(0)
            assert list(successor.turns()) == [Turn([packet(1)])]
    with pytest.raises(Fenced):
        opened(tmp_path, 1)


def test_a_packet_that_cannot_be_logged_is_neither_acted_on_nor_acknowledged(tmp_path):
    sent, machine = [], Mirror()
    with opened(tmp_path, 1) as log, opened(tmp_path, 2):
        member = Member("net", "0", machine, log, sent.append)
        member.accept(packet(1))
        member.accept(packet(1))
        with pytest.raises(Fenced):
            asyncio.run(asyncio.wait_for(member.run(lambda: None), 10))
        member.resend()
    assert not machine.taken
    assert [(each.seq, each.ack) for each in sent] == [(0, 0)]


def test_a_replay_that_would_send_other_packets_is_refused(tmp_path):
    with opened(tmp_path, 1) as log:
        log.extend([Turn([packet(1)]), Turn([packet(2)], sent_before=1)])
        with pytest.raises(Cutoff, match="sends other packets"):
            asyncio.run(Member("net", "0", Mirror(), log, print).catch_up())


def test_a_node_derives_one_key_for_all_its_logs(tmp_path, monkeypatch):
    derived = []
    monkeypatch.setenv("AINET_LOG_KEY", str(tmp_path))
    monkeypatch.setattr(sealing, "scrypt", lambda *_, **__: derived.append(1) or bytes(32))
    for name in ("one", "other"):
        with opened(tmp_path / name, 1) as log:
            log.append(Turn([packet(1)]))
    assert len(derived) == 1
    assert not any(b"Start" in each.read_bytes() for each in tmp_path.rglob("journal.db*"))


@pytest.mark.parametrize(
    ("first", "second", "is_quiet"),
    [
        (({"1": 1}, {HUB: 1}), ({}, {HUB: 1, "0": 1}), True),
        (({"1": 1}, {HUB: 1}), ({}, {HUB: 1}), False),  # in flight
        (({}, {HUB: 1}), ({}, {HUB: 1, "0": 1}), False),  # the first has stirred since it counted
        (({"1": 1}, {HUB: 1, "1": 1}), ({}, {HUB: 1}), False),  # only the sums agree
        (({HUB: 1}, {HUB: 1}), ({}, {HUB: 1}), False),
    ],
)
def test_the_net_is_at_rest_only_when_both_ends_of_every_wire_agree(first, second, is_quiet):
    hub = Loopback(ainet.load(program(cell("Era x", at="a"), cell("Era x", at="b"), free="")), 0).hub
    hub.load()
    hub.decisions()
    hub.hear(Status("0", 0, first))
    assert not hub.advance()
    hub.hear(Status("1", 0, second))
    assert hub.advance() == is_quiet
