"""Small fleets for the tests of baselines, contracts and comparisons."""

from fleets import write_results

COPY = "kernel=copy,n=1024,precision=fp64"
LINKS = {"benchmark": "parallel.links", "params": "buffer=host,by=node,bytes=1048576"}
ALLREDUCE = {"benchmark": "parallel.collectives", "params": "group=job,op=allreduce"}
STRANGE_HOSTS = ["<b>", "=1+1", 'a"b', "$(x)"]


def devices(value, nodes=4, each=2, **fields):
    """`value` is a number, or a function of the node's number, from 1, and the device."""
    return [
        {"params": COPY, "host": f"n{node}", "device": device}
        | {"value": value(node, device) if callable(value) else value}
        | fields
        for node in range(1, nodes + 1)
        for device in range(each)
    ]


def links(value, nodes=8, rails=1, **fields):
    return [
        LINKS
        | {"scope": "link", "link": "inter-node", "host": f"n{sender}", "peer_host": f"n{receiver}"}
        | {"device": rail, "peer_device": rail, "value": value(sender, receiver, rail)}
        | fields
        for sender in range(1, nodes + 1)
        for receiver in range(1, nodes + 1)
        for rail in range(rails)
        if sender != receiver
    ]


def write_job(path, value, ranks):
    rows = [ALLREDUCE | {"scope": "job", "value": value}]
    return write_results(path, rows, [{"host": f"n{i + 1}", "device": 0} for i in range(ranks)])


def noted(host, name):
    return {"host": host, "component": "acceptance", "name": name, "value": "in a test"}
