# Lantern Tea, a made-up company.
version: 1
language: en
owner: Grace
approvers: [grace]
digest: ceo

settings:
  timezone: Europe/London

blocks:
  infrastructure: {owner: Linus, approvers: [linus, grace], roles: [devops, ceo]}
  access: {owner: Linus, approvers: [linus, grace], roles: [devops, ceo]}
  finance: {roles: [ceo]}
  vendor: {owner: Helpdesk Works}

roles:
  ceo:
  devops:
  cto: {wiki: [company, agents, standards, lessons, engineering]}
  hr: {wiki: [company, agents, standards, lessons, hr]}
  marketing: {wiki: [company, agents, standards, lessons, marketing]}
  sales: {wiki: [company, agents, standards, lessons, sales, marketing]}
  support: {wiki: [company, agents, standards, lessons, support]}
  librarian: {wiki: [company, agents, standards, lessons], librarian: true}

# `fleet add NAME` adds each agent's workspace, host and machine.
agents:
  ceo:
    role: ceo
  cto:
    role: cto
  ops:
    role: devops
  hr:
    role: hr
  marketing:
    role: marketing
  sales:
    role: sales
  support:
    role: support
  librarian:
    role: librarian
