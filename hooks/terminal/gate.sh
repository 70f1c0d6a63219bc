#!/bin/sh
# Usage: gate.sh PYTHON -P -m openclaw_memory -w WORKSPACE hook HOST, with the host's payload on stdin.
#
# Starting Python takes fifty times as long as this script, so it is started only when it has something to do, and
# waited for only when the host needs its answer. Anything unexpected goes to Python. hosts/terminal/gate.py keeps
# the other half of the files in $notes. A failure here must never exit 2, which would block the call.

workspace=$6
notes=$workspace/.openclaw-memory/gate-v1

# Grok also runs Claude Code's hooks.
if [ "$8" = claude-code ] && [ -n "$GROK_HOOK_EVENT" ] &&
    [ -f "$GROK_WORKSPACE_ROOT/.grok/hooks/openclaw-memory.json" ]; then
    exit 0
fi
[ -w "$notes" ] || exec "$@"
payload=$(command -p cat) || exec "$@"

# Sets $value to the first string with this name. A quote inside a JSON string is escaped, so text cannot forge one.
field() {
    case $payload in
    *\""$1"\":\"*)
        value=${payload#*\""$1"\":\"}
        value=${value%%\"*}
        ;;
    *) value= ;;
    esac
}

# `keys` lists the files that no session may read. It is missing when reads have other checks to pass.
reads_are_ours() {
    [ -f "$notes/keys" ] || return 1
    [ ! -e "$workspace/openclaw-memory.yaml" ] || [ "$notes/keys" -nt "$workspace/openclaw-memory.yaml" ]
}

reaches_no_key() {
    [ -s "$notes/keys" ] || return 0
    case $tool in
    Glob | list_dir) return 0 ;;
    Read) name=file_path ;;
    read_file) name=target_file ;;
    *) return 1 ;;
    esac
    case $payload in
    *\"$input\":\{\"$name\":\"*) field $name ;;
    *) return 1 ;;
    esac
    case $value in
    *\\* | '~'* | @* | *://*) return 1 ;;
    /*) file=$value ;;
    *) file=$value && field cwd && file=$value/$file ;;
    esac
    [ -f "$file" ] || return 1
    while IFS= read -r key; do
        if [ -d "$key" ] || [ "$file" -ef "$key" ]; then return 1; fi
    done <"$notes/keys"
}

in_background() {
    busy=$notes/busy.$session.$$
    true 2>/dev/null >"$busy" || return
    (
        exec </dev/null >/dev/null 2>&1 # a redirection around the block would keep copies of the host's pipes open
        printf '%s' "$payload" | OPENCLAW_MEMORY_BACKGROUND=1 "$@"
        command -p rm -f "$busy"
    ) &
    exit 0
}

case $payload in
'{"hookEventName":'*) event=hookEventName session=sessionId tool=toolName input=toolInput call=toolUseId ;;
*) event=hook_event_name session=session_id tool=tool_name input=tool_input call=tool_use_id ;;
esac
field $event && event=$value
field $session && session=$value
field $tool && tool=$value
case $tool in
Read | Grep | Glob | read_file | grep | list_dir) reads_are_ours && kind=read || kind=other ;;
run_terminal_command)
    case $payload in
    *'"exit_code":0'[,}]*) kind=other ;;
    *) kind=failed ;;
    esac
    ;;
*) kind=other ;;
esac

case $event:$kind in
PreToolUse:read | pre_tool_use:read)
    field agent_id && agent=$value
    field $call
    [ -n "$value" ] && true 2>/dev/null >"$notes/read.$session.$agent.$value" && reaches_no_key && exit 0
    ;;
PostToolUse:read | post_tool_use:read) [ -e "$notes/note.$session" ] || exit 0 ;;
PostToolUse:other | post_tool_use:other) [ -e "$notes/note.$session" ] || in_background "$@" ;;
esac
printf '%s' "$payload" 2>/dev/null | "$@"
