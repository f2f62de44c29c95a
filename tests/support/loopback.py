"""The sites and the hub of a run in one process, on a network that loses, repeats and reorders by seed."""

import random

import msgspec

from ainet_impl.cluster.endings import Ending
from ainet_impl.cluster.hub import Hub
from ainet_impl.cluster.placement import locations
from ainet_impl.cluster.sites.site import Site
from ainet_impl.cluster.wires.channels import LONGEST_WAIT, Channels
from ainet_impl.cluster.wires.messages import HUB, Packet, Status
from ainet_semantics.ir.limits import Cutoff


def through_json(value, kind):
    return msgspec.json.decode(msgspec.json.encode(value), type=kind)


class Loopback:
    def __init__(self, program, seed, *, max_steps=300, log=None, is_traced=True):
        self.program, self.chance, self.now = program, random.Random(seed), 0.0
        self.options = {"max_steps": max_steps, "is_traced": is_traced}
        addresses = [HUB, *map(str, range(len(locations(program))))]
        self.channels = {each: Channels("net", each, lambda: self.now) for each in addresses}
        self.hub = Hub(program, self.channels[HUB], seed=seed, log=log, **self.options)
        self.sites = {each: Site(program, int(each), **self.options) for each in addresses[1:]}
        self.turns = {each: [] for each in self.sites}  # what each took in, and what it sent
        self.in_flight = []

    def run(self):
        self.hub.load()
        try:
            while not self.hub.advance():
                self.send(HUB, self.hub.decisions())
                self.deliver_some()
            self.hub.endings = [through_json(site.ending(), Ending) for site in self.sites.values()]
            return self.hub.finished()
        except Cutoff as cutoff:
            return self.hub.unfinished(str(cutoff))

    def send(self, address, packets):
        for packet in packets:
            copies = self.chance.choices([0, 1, 2], [1, 12, 1])[0]
            self.in_flight += [msgspec.json.encode(self.channels[address].stamped(packet))] * copies

    def deliver_some(self):
        if not self.in_flight:
            self.now += LONGEST_WAIT
            for address, channels in self.channels.items():
                self.send(address, list(channels.overdue()))
        for _ in range(min(len(self.in_flight), self.chance.choice([1, 1, 4]))):
            sent = self.in_flight.pop(self.chance.randrange(len(self.in_flight)))
            packet = msgspec.json.decode(sent, type=Packet)
            self.channels[packet.wire[1]].accept(packet)
        for address, channels in self.channels.items():
            if self.chance.random() < 0.7 and (due := channels.due()):
                self.take_turn(address, due)
            if address != HUB and self.chance.random() < 0.5:
                self.hub.hear(Status(address, self.sites[address].interactions, channels.counts()))

    def take_turn(self, address, due):
        for packet in due:
            self.channels[address].note(packet)
            if address == HUB:
                self.hub.take(packet)
        if site := self.sites.get(address):
            list(site.take(due))
            self.turns[address].append((due, msgspec.json.encode(dict(site.outbox), order="sorted")))
            self.send(address, self.channels[address].number(site.outbox, site.clock))
