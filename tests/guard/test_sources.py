"""The forms in which an address is shown, given out or pointed at. The commands are judged, never run."""

import pytest

from tests.support.samples import OWNER


def call(memory, command):
    return memory.pre_tool(OWNER, "exec", {"command": command})["verdict"]


def write(memory, path, content):
    return memory.pre_tool(OWNER, "write", {"path": path, "content": content})["verdict"]


def show(memory, result):
    memory.post_tool(OWNER, "exec", {"command": "cat output"}, result)


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ("IP 198.51.100.12.40118 > 192.0.2.10.https: Flags [S]", "allow"),
        ("inet \x1b[35m198.51.100.12\x1b[0m/24", "allow"),
        ('{"log": "start\\n198.51.100.12 GET /"}', "allow"),
        ("Seen from 198.51.100[.]12", "allow"),
        ("ec2-198-51-100-12.compute.example.test", "allow"),
        ("Nodes: 198.51.100.11-13", "allow"),
        ("Узлы: 198.51.100.11–198.51.100.13.", "allow"),
        ("Pool: 198.51.100.2-198.51.100.200", "block"),
        ("OID 1.198.51.100.12.4", "block"),
        ("198.51.100.11 - 200", "block"),
    ],
)
def test_a_tool_shows_an_address_in_its_own_spelling(memory, result, verdict):
    show(memory, result)
    assert call(memory, "ssh 198.51.100.12") == verdict


@pytest.mark.parametrize(
    "command",
    [
        "for n in 11 12; do docker run -d --ip 10.7.0.$n nginx; done",
        "PEER=10.7.0.12; wg set wg0 peer KEY allowed-ips $PEER/32",
        "ip -n red addr add 10.7.0.12/24 dev veth1",
        "ip addr add 10.7.0.11 peer 10.7.0.12 dev tun0",
        "gcloud compute instances create web --private-network-ip=10.7.0.12",
        "printf 'virtual_ipaddress {\\n 10.7.0.11 dev eth0\\n 10.7.0.12\\n}' > keepalived.conf",
        """echo 'addresses = ["10.7.0.0/24"]\nfor_each = { a = "10.7.0.12" }' > main.tf""",
    ],
)
def test_what_the_agent_gave_out_is_known(memory, command):
    assert call(memory, command) == "allow"
    assert call(memory, "curl 10.7.0.12") == "allow"
    assert call(memory, "curl 10.7.0.13") == "block"


@pytest.mark.parametrize(
    "command",
    [
        "BROKER=mqtt://{}:1883 node smoke.js",
        "docker run -d --restart always -e BROKER=mqtt://{}:1883 app",
        "nft add rule ip nat prerouting tcp dport 80 dnat to {}:80",
        "iptables -t nat -A PREROUTING -j DNAT --to-destination {}",
        "ip route add 10.5.0.0/16 via {}",
        "helm upgrade app . --set db.host={}",
        "docker swarm join --token abc {}:2377",
        "kubectl create secret generic db --from-literal=url=mysql://app@{}/app",
        "echo 'host: {}' | kubectl apply -f -",
        "gh secret set DEPLOY --body ssh://{}",
        "echo 'HostName {}' > ssh_config",
        "redis-cli replicaof {} 6379",
        "mysql -e \"CHANGE MASTER TO MASTER_HOST='{}'\"",
        "echo '0 3 * * * curl http://{}/' | crontab -",
        """echo '{{"host": "{}"}}' > config.json""",
        """echo 'subnet = "10.7.0.0/24"\nhost = "{}"' > main.tf""",
    ],
)
@pytest.mark.parametrize("address", ["10.7.0.12", "198.51.100.12"])
def test_pointing_a_system_at_an_address_needs_a_source(memory, command, address):
    assert call(memory, command.format(address)) == "block"
    assert call(memory, command.format("192.0.2.10")) == "allow"


def test_a_clouds_firewall_needs_a_source_and_a_question_about_a_route_does_not(memory):
    assert call(memory, "hcloud firewall add-rule web --source-ips 198.51.100.12/32") == "block"
    assert call(memory, "ip route get 198.51.100.13") == "allow"


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("The database it talks to is 10.7.0.12.", "block"),
        ("The replica (10.7.0.12) is healthy.", "block"),
        ("Реплика: 10.7.0.12", "block"),
        ("Point the app to 10.7.0.12:3306.", "block"),
        ("The router is at 192.168.1.1.", "allow"),
        ("The next free address is 10.7.0.12.", "allow"),
        ("Предлагаю так:\n- реплика: 10.7.0.12", "allow"),
        ("Suppose you have two hosts. The first is 10.7.0.12. The other is 198.51.100.12.", "allow"),
        ("An IPv6 address looks like 2001:db8:0:1::42.", "allow"),
        ("Обновил с 6.49.10.2.", "allow"),
    ],
)
def test_a_reply_may_not_place_a_machine_beside_real_ones(memory, reply, verdict):
    show(memory, "web 10.7.0.4")
    assert memory.pre_reply(OWNER, reply)["verdict"] == verdict
    assert memory.pre_reply(OWNER, reply)["verdict"] == "allow"


def test_a_guessed_neighbour_in_a_setting_gets_one_reminder(memory):
    show(memory, "web 10.7.0.4")
    assert [write(memory, "prometheus.yml", 'targets: ["10.7.0.12:9100"]') for _ in range(2)] == ["block", "allow"]
    assert [write(memory, "db.js", 'connect({host: "10.7.0.13"})') for _ in range(2)] == ["block", "allow"]
    assert write(memory, "db.js", 'connect({host: "10.99.0.13"})') == "allow"


@pytest.mark.parametrize(
    ("asked", "verdict"),
    [("What is CGNAT?", "allow"), ("Как устроен NAT?", "allow"), ("What is our public address?", "block")],
)
def test_a_question_about_a_concept_may_be_answered_with_an_example(memory, asked, verdict):
    memory.bootstrap_inject(OWNER, asked)
    assert memory.pre_reply(OWNER, "Traffic leaves as 203.0.113.20.")["verdict"] == verdict
