# What every agent starts with. `fleet add` does what it can and lists the rest.
files:
  notes/first-week.md: files/first-week.md
steps:
  bot: Create a Telegram bot for {agent} and bind it to the agent
