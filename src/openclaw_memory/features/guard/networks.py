"""What the shape of a network tells: which addresses are private, well known, a gateway, or being assigned."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from openclaw_memory.text.addresses import Address, address_texts, parse_address

from .claims import MASK, has_a_service, head_and_tail, points_at

_PRIVATE = [
    ipaddress.ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fe80::/10")
]
# "ip-10-0-0-7", "ec2-192-0-2-7"
_IN_A_CLOUD_NAME = r"-(?:(?<=\bip-)|(?<=\bec2-))(\d{1,3}(?:-\d{1,3}){3})\b"
# All but the first number of "10.0.0.7.https" or "10.0.0.11-13"
_TAIL = (
    r"(?P<middle>\.\d{1,3}\.\d{1,3}\.)(?P<low>\d{1,3})"
    r"(?:\.\w+(?=[:\s]|$)|[-–](?:\d{1,3}(?P=middle)|\.)?(?P<high>\d{1,3})\b(?!\.\d))"
)
_LONGEST_RANGE = 16
# The mask in "10.0.0.0/24"
_SUBNET = r"/(?<=[\d:]/)(\d{1,3})\b"
# What stands just before an address that is being given out.
_ON_AN_INTERFACE = r"""(?ix)
    (?: \bip\ (?:-\S+\ )*a\w*\ (?:add|replace|change)(?:\ dev\ \S+|\ \S+\ peer)?  # ip addr add
      | \bifconfig\ \S+(?:\ inet6?)?
    ) [ "']+ $"""
_BY_AN_OPTION = r"""(?isx)
    \b(?:run|create|connect|attach|expose|launch|set|mod|add|dockerd)\b .*
    (?: --(?:ip6?|ip-?address|private-[\w-]*ip[\w-]*|cluster-?ip|gateway|subnet|bip)  # docker run --ip
      | --(?:(?:static|fixed|node|load-balancer)-ip|cluster-dns|address(?:es)?|aux-address[ ="']+[\w-]+)
      | \bipv[46]\.address(?:es)?                                                      # nmcli, lxc
      | [ ,:](?:ip|gw)(?==)                                                                # Proxmox
    ) [ ="']+ $"""
_BY_A_SETTING = r"""(?ix)
    (?: \b(?:allowed-?ips | address(?:es)? | ip(?:v[46])?_?addr(?:ess)?\d* | fixed-address | virtual_ipaddress
           | ifconfig-push | subnet | gateway[46]? | cidr_block | dhcp-(?:host|range)=\S*,(?=\Z))
      | \b(?:cluster|loadbalancer|private|static|fixed|floating|external|virtual)[_-]?ips? | \bvip
      | (?<=[.])ip | \bip(?=:) | (?<=['"]\ )ip(?==['"])                   # lease.ip=, ip: and <host ip='
    ) [\s=:"'\[{-]* (?:[\da-f.:/]+["']?\s*[,-]\s*["']?)* $"""
_IN_A_BLOCK = r"virtual_ipaddress\w*\s*\{[^}]*$"
# "subnet: 10.8.0.0/24"
_DECLARES_A_NETWORK = r"""(?i)(?:addresses|subnet|cidr(?:_block)?|ip_range)[\s=:"'\[-]+([\d.]+\.0/(?:1[6-9]|2\d))\b"""
# "node = ", "peers: ["
_A_VALUE = r"""[=:\[,]\s*["']?$"""
_PROBES = ("ping", "ping6", "traceroute", "tracepath", "mtr", "arping")
_COLOUR = r"\x1b\[[\d;]*[mK]"
_JSON_ESCAPE = r"\\(?:[nrt]|u001b\[[\d;]*[mK])"  # a line break, a tab or a colour
_FIRST_NUMBER = r"(?<![\w.])\d{1,3}$"
_ADDRESS_AT_THE_END = r"[\da-fA-F.:]*(?:\.\d+\.\d+|::[\da-fA-F]*)$"
_SHORTEST_PREFIX = 8


def is_private(text: str) -> bool:
    """The ranges kept for documentation are not: they stand for public addresses."""
    address = parse_address(text)
    return address is not None and any(address in network for network in _PRIVATE)


def is_same_family(first: str, second: str) -> bool:
    """Both IPv4, or both IPv6."""
    return (":" in first) == (":" in second)


def given_by(text: str) -> set[str]:
    """The addresses in a source's text, and the first host of each subnet in it: a gateway, or a server's `::1`."""
    text = re.sub(_COLOUR, "", text)
    text = re.sub(_JSON_ESCAPE, " ", text)
    text = text.replace("[.]", ".")  # as reports of abuse write it
    in_names = {name.replace("-", ".") for name in re.findall(_IN_A_CLOUD_NAME, text)}
    return address_texts(text) | in_names | set(_with_a_tail(text)) | _first_hosts(text)


def _with_a_tail(text: str) -> Iterator[str]:
    """An address before a dotted port, as tcpdump prints it, and each one of a short range such as `10.0.0.11-13`."""
    for tail in re.finditer(_TAIL, text):
        lead = text[max(0, tail.start() - 4) : tail.start()]
        first = re.search(_FIRST_NUMBER, lead)
        if first is None:
            continue
        low = int(tail["low"])
        high = int(tail["high"] or low)
        if high - low < _LONGEST_RANGE:  # a pool says nothing of which hosts exist
            yield from (f"{first[0]}{tail['middle']}{last}" for last in range(low, high + 1))


def _first_hosts(text: str) -> set[str]:
    hosts = set()
    for mask in re.finditer(_SUBNET, text):
        written = re.search(_ADDRESS_AT_THE_END, text[max(0, mask.start() - 40) : mask.start()])
        if written is None:
            continue
        with suppress(ValueError):
            network = ipaddress.ip_network(f"{written[0].lstrip('.:')}/{mask[1]}", strict=False)
            is_whole = str(network.network_address) == written[0] or network.version == 6 or is_private(written[0])
            if is_whole and network.prefixlen >= _SHORTEST_PREFIX and network.num_addresses > 2:
                hosts.add(str(network[1]))
    return hosts


def assigned(text: str, is_in_our_range: Callable[[str], bool]) -> set[str]:
    """The addresses that a command or a configuration gives out. A public one is not the agent's to choose."""
    given = set()
    for address, start, end in head_and_tail(text):
        private = is_private(str(address))
        if address.version == 4 and not private:
            continue
        if _is_given_out(text, address, start, end) and (private or is_in_our_range(str(address))):
            given.add(str(address))
            given |= _first_hosts(text[start : end + len("/128")])
        elif private and text.startswith(" 255.255.", end) and str(address).endswith(".0"):
            given.add(str(address + 1))  # OpenVPN's `server 10.8.0.0 255.255.255.0`
    return given


def _is_given_out(text: str, address: Address, start: int, end: int) -> bool:
    before = text[max(0, start - 200) : start]
    line = before.rpartition("\n")[2]
    after = text[end : end + 20]
    patterns = (_ON_AN_INTERFACE, _BY_AN_OPTION, _BY_A_SETTING, _IN_A_BLOCK)
    if any(re.search(pattern, before) for pattern in patterns) or _is_an_interfaces(address, after):
        return True
    if not re.search(_A_VALUE, before) or points_at(line) or has_a_service(line, after):
        return False
    return any(address in network for network in _declared(text[max(0, start - 2000) : start]))


def _is_an_interfaces(address: Address, after: str) -> bool:
    """A host written with its network's prefix, as in `10.0.0.5/24`."""
    mask = re.match(MASK, after)
    if mask is None or not _SHORTEST_PREFIX <= int(mask[1]) < address.max_prefixlen:
        return False
    return ipaddress.ip_network(f"{address}/{int(mask[1])}", strict=False).network_address != address


def _declared(text: str) -> Iterator[ipaddress.IPv4Network]:
    """The networks that a configuration creates. Their hosts are its own to give out."""
    for network in re.findall(_DECLARES_A_NETWORK, text):
        with suppress(ValueError):
            yield ipaddress.IPv4Network(network)


def first_of_its_range(address: str) -> str | None:
    """The `::1` of an IPv6 address's /64. A provider gives a server all of those."""
    return str(ipaddress.ip_network(f"{address}/64", strict=False)[1]) if ":" in address else None


def probed_gateways(commands: list[list[str]], known: set[str]) -> set[str]:
    """Pinging the first address beside a known one is how a gateway is found."""
    firsts = {f"{address.rpartition('.')[0]}.1" for address in known}
    return {arg for name, *args in commands if name in _PROBES for arg in args if arg in firsts}
