"""Loading plugins and calling their hooks.

`loading` lists the built-in plugins and finds the installed ones. `caller.Hooks` is `workspace.hooks`. `commandline`
is the kit for a plugin's click commands, and `surface` describes the tools and slash commands to a host.
"""
