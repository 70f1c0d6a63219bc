#!/bin/sh
# Usage: gate.sh PYTHON -P -m openclaw_memory -w WORKSPACE hook HOST, with the host's payload on stdin.
#
# Starting Python takes fifty times as long as this script, so it is started only when it has something to do, and
# waited for only when the host needs its answer. Anything unexpected goes to Python. hosts/terminal/gate.py keeps
# the other half of the files in $marks. A failure here must never exit 2, which would block the call.

workspace=$6
host=$8
marks=$workspace/.openclaw-memory/gate-v1

# Grok also runs Claude Code's hooks.
if [ "$host" = claude-code ] && [ -n "$GROK_HOOK_EVENT" ] &&
    [ -f "$GROK_WORKSPACE_ROOT/.grok/hooks/openclaw-memory.json" ]; then
    exit 0
fi
[ -w "$marks" ] || exec "$@"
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
    [ -f "$marks/keys" ] || return 1
    [ ! -e "$workspace/openclaw-memory.yaml" ] || [ "$marks/keys" -nt "$workspace/openclaw-memory.yaml" ]
}

# True only when the read is certain to open none of those files.
reaches_no_key() {
    [ -s "$marks/keys" ] || return 0
    case $tool in
    Glob | list_dir) return 0 ;;
    Read) name=file_path ;;
    read_file) name=target_file ;;
    *) return 1 ;;
    esac
    case $payload in
    *\"$input_field\":\{\"$name\":\"*) field $name ;;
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
    done <"$marks/keys"
}

# Hands the result to Python without waiting for it. A later hook waits for the `busy` mark to go.
in_background() {
    busy=$marks/busy.$session.$$
    true 2>/dev/null >"$busy" || return
    (
        exec </dev/null >/dev/null 2>&1 # a redirection around the block would keep copies of the host's pipes open
        printf '%s' "$payload" | OPENCLAW_MEMORY_BACKGROUND=1 "$@"
        command -p rm -f "$busy"
    ) &
    exit 0
}

case $payload in
'{"hookEventName":'*) # Grok
    field hookEventName && event=$value
    field sessionId && session=$value
    field toolName && tool=$value
    input_field=toolInput
    call_field=toolUseId
    ;;
*) # Claude Code
    field hook_event_name && event=$value
    field session_id && session=$value
    field tool_name && tool=$value
    input_field=tool_input
    call_field=tool_use_id
    ;;
esac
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

# A harmless read only leaves a mark. A result needs an answer only when it failed or a note waits for it.
case $event:$kind in
PreToolUse:read | pre_tool_use:read)
    field agent_id && agent=$value
    field $call_field
    [ -n "$value" ] && true 2>/dev/null >"$marks/read.$session.$agent.$value" && reaches_no_key && exit 0
    ;;
PostToolUse:read | post_tool_use:read) [ -e "$marks/note.$session" ] || exit 0 ;;
PostToolUse:other | post_tool_use:other) [ -e "$marks/note.$session" ] || in_background "$@" ;;
esac
printf '%s' "$payload" 2>/dev/null | "$@"
