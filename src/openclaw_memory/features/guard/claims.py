"""Reading what a text says about an address: a statement, an example, a version or a CORE fact's value.

Start at `mentions`. The patterns are cues in English and Russian; one that ends in `$` stands just before an address.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import Address, address_texts, find_addresses

from .record import SIGNATURE
from .shell.effects import Text

MAX_ADDRESSES = 300
_TAIL = 4000
_EXAMPLES = ("192.0.2.", "198.51.100.", "203.0.113.", "2001:db8:")
_PLACEHOLDERS = (
    "93.184.216.34",
    "1.2.3.4",
    "5.6.7.8",
    "4.3.2.1",
    "12.34.56.78",
    "11.22.33.44",
    "123.45.67.89",
    "123.123.123.123",
)
# "the server is ", "ssh ", "root@"
_NETWORK = (
    r"((?<![^\W_])(ip(v[46])?|addr\w*|host\w*|(?<!sql )(?<![a-z]-)servers?|ssh|ping|gateway|dns|at|on|"
    r"staging|prod|production|vps|endpoint|адрес\w*|айпи|сервер\w*|хост\w*|шлюз\w*|на)"
    r"(\W+(is|to|это))?\W*|@|//)$"
)
# "version ", "upgraded from ", "пункт "
_VERSION = (
    r"(\b(\w*version\w*|верси\w+)(\W+(is|to|now|was|до|на))*|\b(ver|v|rev|release|build|firmware|kernel|patch|tag|"
    r"section|clause|chapter|oid|iso|гост|релиз\w*|сборк\w+|прошивк\w+|ядр\w+|раздел\w*|пункт\w*|п)|§|"
    r"\b((up|down)graded from|обновил\w* с))\W{0,6}$"
)
# "numpy==", "app-"
_IN_A_NAME = r"(==|>=|<=|~=|\^|[a-z]-|[a-z]/|[a-z]_)$"
# The first line of an indented block of code
_INDENTED = r"\n\n {4}[^\s*+-].*$"
_HIGHEST_VERSION = 170
_HIGHEST_CLAUSE = 20
_HIGHEST_VERSION_PART = 30
# "7.0.4.3 to 7.0."
_FROM_TO = r"\b(\d\d?\.\d\d?\.)\d+\.\d+ (to|до|на|->|→) \1"
_UPGRADE = r"version|up(grad|dat)|downgrad|bump|install|releas|верси|обнов|установ|релиз"
# "use ", "it is ", where "nginx " would make the numbers a version
_NOT_A_PRODUCT = r"(\b(is|are|to|from|via|use|try|это|к|с)|[:=|—])[\s`*\"']*$"
# "such as", "например"
_FOR_EXAMPLE = (
    r"\b(examples?|e\.g|such as|for instance|placeholder|sample|like(?=\W+\d)|rfc ?\d+|выглядит (так|как)|"
    r"(an? \w+( \w+)? looks|something|address(es)?) like|"
    r"(?<!\w )say|let['’]s say|suppose|imagine|hypothetical\w*|as in|usage(?=:)|documentation|вида|документаци\w+|"
    r"например|пример\w*|допустим|скажем|предположим|представ(ь|ьте|им)|условн\w+|вроде)\b(?!\.\w)"
)
# "what is NAT?", "как работает DNS"
_ASKS_TO_EXPLAIN = (
    r"(?i)\b(explain|primer|tutorial|cheat ?sheet|шпаргалк\w+|ликбез\w*|"
    r"blog post|how-?to|why do(es)? an? |what(['’]s| is) (?-i:[A-Z]{3,})(?=\?)|как устроен\w?|зачем нуж\w+|"
    r"an example|difference between|what(['’]s| is| are) an? |what does .{1,60} mean|"
    r"how do(es)? .{1,60} work|объясни\w*|поясни\w*|пример\w?\b|что такое|что значит|как работает|чем отлича\w+)"
)
# "the cache runs on ", "Cache: "
_STATED_AS_FACT = (
    r"(\b(is|are|it['’]s|at|(is|are|lives?|runs?|running|listens?|listening|up) on|это|адресу?|"
    r"(жив[её]т|находится|работает|доступ\w+|слушает) на)( now)?|\w\**( —|:| \())[ `*]*(\w+://)?$"
)
# "will be", "the next free address"
_PLANNED = (
    r"\b(if|once|when|will|would|could|can|might|probably|usually|often|shall|suggest\w*|propos\w+|plan\w*|"
    r"next|free|unused|range|pool|usable|last address|broadcast|default|typical\w*|"
    r"если|будет|можно|обычно|наверное|предлага\w+|"
    r"план\w*|следующ\w+|свободн\w+|диапазон\w*|пул\w?|широковещательн\w+|умолчанию)\b|['’]ll\b|\?"
)
# "proxy_pass ", "host = ", "http://"
_POINTS_AT = (
    r"(?i)^\s*$|(://(\S+@)?|(host(name)?|server|endpoint|upstream|_pass|_proxy|remote|broker|"
    r"dnat( ip6?)? to|--to-destination|to-?addr|\bvia)[\s=:\"']+)$"
)
# "the old address was "
_THE_OLD_ONE = r"(?i)\b(old|former|previous|(стар|прежн|бывш)(ый|ий|ого|его|ом|ем|ому|ему))\b[^.,;!?]*$"
_OWN_PORT = r"(?i)listen|bind|advertise|publish"
_OPENS_AN_EXAMPLE = (
    r"(?i)\b(for (example|instance)|suppose|imagine|let['’]s say|например|допустим|представ(ь|ьте|им))\b"
)
# "that was wrong", "я ошибся"
_RETRACTED = (
    r"\b(was (wrong|incorrect|a mistake)|mistaken\w*|by mistake|made (\w+ )?up|invented|hallucinat\w+|"
    r"ошибочн\w+|ошиб(ся|лась)|выдума\w+|придума\w+)\b"
)
# "is unverified", "не удалось проверить"
_DOUBTED = (
    r"\b(un(verified|confirmed)|(not|cannot|can't|couldn't) (be )?(verif|confirm|find)\w*|no source|you confirm|"
    r"please confirm|(not|isn't) in (core|my|the memory|memory)|(memory|the) guard (block|stop|refus|reject|flag)\w*|"
    r"memory allow|does(n't| not) exist|"
    r"не ?(подтвержд|провер)[её]н\w*|подтвердите|подтверди|не (могу|удалось) (подтвердить|проверить|найти)|нет в core|"
    r"не существует)\b"
)
_NOT_YET_A_FACT = f"{_PLANNED}|{_FOR_EXAMPLE}|{_DOUBTED}"
# The words that may stand between a fact's name and its address.
_LINKS = (
    r"(?:is|s|are|at|on|has|have|the|an?|its|it|ip|ipv[46]|addr|address|host|now|new|currently|current|public|external|"
    r"lives?|(runs?|running)(?= (at|on))|located|hosted|reachable|available|accessible|listens|listening|sits|"
    r"up|and(?= [a-z])|online|(moved|changed|resolves|points|set) to|been|with(?= ip)|uses(?= (the )?ip)|can|be|"
    r"reached|found|should|still|server|actually|ssh|https?|\w+@|"
    r"это|на|по|имеет|адрес\w*|айпи|теперь|сейчас|нов\w+|находится|доступ\w+|работает|жив[её]т|располож\w+|"
    r"переехал\w*|с|его|у|внешн\w+|публичн\w+|текущ\w+|хост)"
)
# After a name: " is now at ", " (main): "
_GAP = rf"(?:\([^()\n\d]{{0,40}}\)|[^\w.;!?>→\n]|\b{_LINKS}\b|\b\w+@)*+"
# " takes backups from the host at "
_LOOSE_GAP = r"(?:[^\w.;!?\n]+\w+){0,4}?[^\w.;!?\n]*(?:\bat|\bon|\bvia|\busing|\bна|\bадресу|[:|(—–>→-])[\s`*]*"
# A line break, then "IP: "
_NEXT_LINE = rf"(?:\n\n?(?=\W*(?:ip|address|host|адрес))|(?<=:)\n){_GAP}"
# A list of properties under a name, down to the one that gives the address.
_PROPERTIES = r"[^\w\n]*\n\n?(?:[ *-]+(?!server|сервер)[^\n:\d]+:.*\n){1,4}[ *-]+(?:ip|address|адрес)[\w -]*:[ *`]*"
_CLOSE_BY = rf"{_GAP}(?:{_NEXT_LINE})?"
_FURTHER_OFF = f"{_LOOSE_GAP}|{_PROPERTIES}"
# After these, a name is where something starts or one of a pair, so the next address may be another's.
_NOT_THE_SUBJECT = r"(\b(from|с|со|от)|(?<![\d.])\d+ (and|и))[ *`]+$"
_ORDINALS = {"1": r"first|перв\w+", "2": r"second|втор\w+", "3": r"third|трет\w+"}
_A_PLACE = r"\b(from|to|on|onto|off|at|in|с|со|от|на|в|к)( the)?[ *`]+$"
_GENERIC = ("ip", "ip address", "address", "host", "server", "url", "адрес", "ip-адрес", "хост", "сервер")
MASK = r"/(\d{1,3})\b"  # "/24"
_SENTENCE_START = r"(?<!e\.g)[.!?]\s"
_SENTENCE_END = r"[.!?]\s"
_COMMENT = r"(^|\s)[#;]"
_HEADING = r"(?m)^(?:#.*|.*:)$"  # "## Plan", "Next steps:"
_PORT = r":\d"
_PORT_OR_PATH = r":(\d++(?![:-])|/\w)"  # ":5432", ":/srv"
_TESTED = rf"\b(assert|expect\b)|{_FOR_EXAMPLE}"
_JUST_AFTER_FOR_EXAMPLE = rf"(?:{_FOR_EXAMPLE})[^.!?\d]{{0,30}}$"
_ON_A_RELEASE = r"\b(on|на|staging|prod|production) $"  # "we are on "
_BARE_PREPOSITION = r"(?<!is )\b(at|on|на) $"  # "look at ", but not "it is at "
_VERSION_SUFFIX = r"[-+]\w|\.[a-z]"  # "-beta", ".jar"
_GLOBAL_IPV6 = r"[23]\w{3}:\w"  # "2001:db8::7", but no slice such as `a[1::2]` and no hardware id
_BEFORE_A_NAME = r"[`*]*(?: \(| (?:— это|is|—|–|-|это|\|) )"  # " is " in "192.0.2.7 is Server 1."
_AFTER_A_NAME = r"[*`]*([.,;)]| \||$)"
_WORD_OR_NUMBER = r"[^\W\d_]+|\d+"
_RUSSIAN_ENDING = "[аяыиоеьй]{1,2}$"
_SHORT_HOST = r"[a-z][a-z-]{1,30}\d{1,3}"  # "db1"


class Mention(Struct, frozen=True):
    address: Address
    stated: bool
    """Given as a real host, not as an example or with a doubt."""
    fact: Fact | None = None
    """The CORE fact that it is given to in place of the fact's own address."""
    loosely: bool = False
    """It only stands near that fact's name."""
    pointed_at: bool = False
    """A setting makes some system connect to it."""
    occupied: bool = False
    """A sentence says that something is there, or a setting gives it with a port. It may be an illustration."""
    as_past: bool = False
    """The words before it call it the old one."""


class _Machine(NamedTuple):
    """A CORE fact that names one."""

    name: re.Pattern[str]
    fact: Fact
    addresses: set[str]


class _Naming(NamedTuple):
    machine: _Machine
    loosely: bool


def asks_to_explain(message: str) -> bool:
    return re.search(_ASKS_TO_EXPLAIN, message[:2000]) is not None


def is_for_documentation(address: str) -> bool:
    return address.startswith(_EXAMPLES) or address in _PLACEHOLDERS


def head_and_tail(text: str) -> Iterator[tuple[Address, int, int]]:
    """The addresses of a text; in one with very many, the first ones and those at its end."""
    head = list(islice(find_addresses(text), MAX_ADDRESSES))
    yield from head
    if len(head) == MAX_ADDRESSES:
        _, _, head_end = head[-1]
        line_start = text.rfind("\n", 0, max(0, len(text) - _TAIL))
        tail = max(head_end, line_start, len(text) - 2 * _TAIL)
        yield from ((address, tail + start, tail + end) for address, start, end in find_addresses(text[tail:]))


def mentions(core: Core, said: Text) -> Iterator[Mention]:
    marks = [mark for mark in ("```", "~~~") if mark[0] in said.text]  # one character is found far faster
    fences = 0
    counted_to = 0
    for address, start, end in head_and_tail(said.text):
        fences += sum(said.text.count(mark, counted_to, start) for mark in marks)
        counted_to = start
        if mention := _mention(core, said, address, start, end, is_fenced=fences % 2 == 1):
            yield mention


def _mention(core: Core, said: Text, address: Address, start: int, end: int, *, is_fenced: bool) -> Mention | None:
    """None for a subnet, a version, a retraction, or the guard's own words."""
    lead = said.text[max(0, start - 160) : start]
    before = lead.rpartition("\n")[2]
    after = said.text[end : end + 120].partition("\n")[0]
    sentence = f"{re.split(_SENTENCE_START, before)[-1]} {re.split(_SENTENCE_END, after)[0]}".lower()

    mask = None if before.endswith("//") else re.match(MASK, after)
    host_bits = max(0, address.max_prefixlen - int(mask[1])) if mask else 0
    is_a_subnet = host_bits and int(address) % 2 ** min(host_bits, 8) == 0
    if is_a_subnet or re.search(SIGNATURE, before):
        return None
    is_a_version = address.packed[0] <= _HIGHEST_VERSION and re.search(_VERSION, before[-40:].lower())
    if is_a_version or re.search(_IN_A_NAME, before[-2:].lower()) or re.search(_RETRACTED, sentence):
        return None

    code = said.code or is_fenced or bool(re.search(_INDENTED, lead))
    live = said.live and not re.search(_COMMENT, before)
    stated = not host_bits and _is_stated(address, before.lower(), after, sentence, code, live)
    is_a_host = address.packed[-1] != 0 and not host_bits
    if live:
        occupied = is_a_host and has_a_service(before, after)
    else:
        earlier = said.text[max(0, start - 500) : start]
        occupied = is_a_host and not address.is_global and _is_occupied(earlier, after, sentence, code)
        paragraph = earlier.rpartition("\n\n")[2]
        if (stated or occupied) and not address.is_global and re.search(_OPENS_AN_EXAMPLE, paragraph):
            stated = False
            occupied = False
    fact, loosely = _named(core, str(address), lead, after, code)
    pointed_at = live and is_a_host and points_at(before)
    as_past = not code and re.search(_THE_OLD_ONE, before[-50:]) is not None
    return Mention(address, stated, fact, loosely, pointed_at, occupied, as_past)


def _is_occupied(earlier: str, after: str, sentence: str, code: bool) -> bool:
    """Whether prose or source code takes it for granted that something is at the address."""
    before = earlier.rpartition("\n")[2].lower()
    is_said = bool(before.strip()) and points_at(before) if code else re.search(_STATED_AS_FACT, before)
    if not is_said and not has_a_service(before, after):
        return False
    heading = "".join(re.findall(_HEADING, earlier)[-1:]).lower()
    return not re.search(_NOT_YET_A_FACT, f"{heading} {sentence}")


def points_at(before: str) -> bool:
    """Whether a setting's line sends traffic to the address that follows."""
    return re.search(_POINTS_AT, before) is not None


def has_a_service(before: str, after: str) -> bool:
    """Whether the address comes with a port or an exported path of another machine's."""
    return bool(re.match(_PORT_OR_PATH, after)) and not re.search(_OWN_PORT, before)


def is_beside_ours(core: Core, address: str) -> bool:
    """Whether it is in the /24 of a machine in CORE.md."""
    network = address.rpartition(".")[0]
    return any(own.rpartition(".")[0] == network for machine in _machines(core) for own in machine.addresses)


def _is_stated(address: Address, before: str, after: str, sentence: str, code: bool, live: bool) -> bool:
    text = str(address)
    if is_for_documentation(text):
        is_quoted = text in _PLACEHOLDERS and before.count("`") % 2 == 1
        if (code and not live) or is_quoted or re.search(_FOR_EXAMPLE, sentence):
            return False
    elif not address.is_global or (code and re.search(_TESTED, before)):
        return False
    if re.search(_JUST_AFTER_FOR_EXAMPLE, before):
        return False
    if address.version == 4 and _is_another_number(address, before, after, sentence, code):
        return False
    if address.version == 6 and not re.match(_GLOBAL_IPV6, text):
        return False
    return not re.search(_DOUBTED, sentence)


def _is_another_number(address: Address, before: str, after: str, sentence: str, code: bool) -> bool:
    """Whether four dotted numbers read as a version, a clause or a network, and not as a host."""
    text = str(address)
    first, second, third, last = address.packed
    has_a_port = re.match(_PORT, after)
    if max(first, second, third) <= _HIGHEST_VERSION_PART and last < 10 and re.search(_ON_A_RELEASE, before):
        return True  # "we are on 7.0.4.3"
    is_a_host = has_a_port or re.search(_NETWORK, re.sub(_BARE_PREPOSITION, "", before)[-30:])
    if max(address.packed) <= _HIGHEST_CLAUSE and not is_a_host and text not in _PLACEHOLDERS:
        return True  # "that is 4.2.1.3"
    if last == 0 or re.match(_VERSION_SUFFIX, after):
        return True
    if has_a_port or re.search(_NETWORK, before[-30:]) or text.startswith(_EXAMPLES):
        return False
    starts_low = first <= _HIGHEST_VERSION_PART
    if starts_low and re.search(_FROM_TO, before + text + after):
        return True
    follows_a_product = (starts_low or second == 0) and (code or not re.search(_NOT_A_PRODUCT, before[-30:]))
    is_an_upgrade = (starts_low or second < 10) and re.search(_UPGRADE, sentence) is not None
    return second <= _HIGHEST_VERSION_PART and (follows_a_product or is_an_upgrade)


def _named(core: Core, address: str, lead: str, after: str, code: bool) -> tuple[Fact | None, bool]:
    """The fact that an address is wrongly given to, and whether only loosely."""
    lead = _folded(lead)
    after = _folded(after)
    namings = [naming for machine in _machines(core) for naming in _namings(machine, lead, after, code)]
    if not namings or any(address in naming.machine.addresses for naming in namings):
        return None, False
    closest = min(namings, key=lambda naming: (naming.loosely, -len(naming.machine.fact.key)))
    return closest.machine.fact, closest.loosely


def _namings(machine: _Machine, lead: str, after: str, code: bool) -> Iterator[_Naming]:
    """Each way in which the text before and after an address ties it to a machine."""
    if code and machine.fact.key.lower() not in lead + after:
        return
    for name in machine.name.finditer(lead):
        gap = lead[name.end() :].replace("_", " ")
        if re.fullmatch(_CLOSE_BY, gap):
            is_an_aside = bool(re.search(_NOT_THE_SUBJECT, lead[: name.start()])) and "(" not in gap
            yield _Naming(machine, loosely=is_an_aside or gap.strip() == ",")
        elif not code and re.fullmatch(_FURTHER_OFF, gap) and not re.search(_RETRACTED, gap):
            yield _Naming(machine, loosely=True)
    link = re.match(_BEFORE_A_NAME, after)
    behind = machine.name.match(after, link.end()) if link else None
    if behind and re.match(_AFTER_A_NAME, after[behind.end() :]):
        yield _Naming(machine, loosely="|" in after)


def facts_named(core: Core, text: str, *, as_subject: bool = False) -> list[Fact]:
    """The machines that a text names, or gives the address of. As a subject, none is where something else is."""
    text = _folded(text)
    addresses = address_texts(text)
    facts = []
    for machine in _machines(core):
        starts = [name.start() for name in machine.name.finditer(text)]
        if as_subject:
            starts = [start for start in starts if not _is_a_place(text, start)]
        if starts or machine.addresses & addresses:
            facts.append(machine.fact)
    return facts


def subjects_in_order(core: Core, text: str) -> list[Fact]:
    """The machines that a text names, other than as the place where something else is."""
    text = _folded(text)
    named = [(name.start(), machine.fact) for machine in _machines(core) for name in machine.name.finditer(text)]
    named.sort(key=itemgetter(0))
    return list(dict.fromkeys(fact for start, fact in named if not _is_a_place(text, start)))


def _is_a_place(text: str, start: int) -> bool:
    return re.search(_A_PLACE, text[max(0, start - 12) : start]) is not None


def _folded(text: str) -> str:
    return text.lower().replace("ё", "е")


@lru_cache(maxsize=128)
def _machines(core: Core) -> list[_Machine]:
    machines = []
    for fact in core.facts():
        addresses = address_texts(fact.value)
        key = fact.key.replace("ё", "е").lower().partition("(")[0].strip(" `")
        words = [word for word in re.findall(_WORD_OR_NUMBER, key) if word not in ("ip", "address", "адрес")]
        if words and key not in _GENERIC and (addresses or hosts_in(fact.value)):
            machines.append(_Machine(_name_pattern(words), fact, addresses))
    return machines


def _name_pattern(words: list[str]) -> re.Pattern[str]:
    """For "Server 1": "server-1", "сервере №1" and "first server"."""
    name = r"[\s_#№*-]{0,3}".join(map(_forms, words))
    if len(words) == 2 and words[1] in _ORDINALS:
        name = rf"(?:{name}|(?:{_ORDINALS[words[1]]}) {_forms(words[0])})"
    return re.compile(rf"(?<![^\W_]){name}(?![^\W_])")


def _forms(word: str) -> str:
    """A pattern for a word in any Russian case."""
    if word in ("server", "сервер"):
        return r"(?:server|сервер\w{0,2})"
    if word.isascii() or len(word) < 4:
        return word
    return re.sub(_RUSSIAN_ENDING, "", word) + r"\w{0,3}"


def hosts_in(text: str) -> set[str]:
    """The host names in a text: dotted ones that are not file names, and short ones such as `db1`."""
    text = text.lower()
    numbered = (name for name in literals.numbered_names(text) if not text.endswith("/", 0, name.start))
    short = {name.text for name in numbered if re.fullmatch(_SHORT_HOST, name.text)}
    return short | {host.text for host in literals.hosts(text)}
