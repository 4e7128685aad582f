export const HELP = {
  main: `Runs, draws and inspects agents made with turnchart.

Usage: turnchart <command> [options]

Commands:
  demo      Run a sample agent against a scripted model. Needs no key
  run       Run your own agent, at the terminal or over JSON lines
  chart     Print one of the loop's statecharts
  inspect   Open a saved trace, or browse a store, in the inspector

Options:
  -h, --help      Show help, here or after a command
  -v, --version   Show the version
`,

  demo: `Runs a sample agent with real tools on a scratch copy of a small project.
The model is scripted: no key is needed, and nothing leaves this machine.

Usage: turnchart demo [reference|paced] [options]

Scenarios:
  reference   Read and Grep, then Edit, then the answer (the default)
  paced       Slow enough to watch: a retry, parallel tools and an approval

Options:
  --inspect   Serve the inspector on loopback, and begin paused
  --port <n>  The inspector's port (default: any free one)

Example:
  turnchart demo paced --inspect
`,

  run: `Runs the agent that a module exports by default. The answer goes to stdout,
and all else to stderr. Approvals, and results that come from outside, are
asked for at the terminal. If there is none, an approval is denied, and a wait
for a result suspends a stored conversation and fails any other.

Usage: turnchart run --agent <module> [options] <prompt>
       turnchart run --agent <module> --conversation <id> --resume
       turnchart run --agent <module> --json-stream

A prompt of "-" is read from stdin.

Options:
  --agent <module>     A JavaScript file, or a TypeScript one (needs tsx)
  --max-turns <n>      Allow n assistant turns per Exchange (0: no limit)
  --store <file>       Keep the conversation in this SQLite file (needs libsql)
  --conversation <id>  The stored conversation to continue or begin
  --no-adopt           Keep that conversation's own system and tools
  --resume             Finish that conversation's unfinished Exchange
  --take-over          Do so at once, even if another process still runs it
  --result <id>=<json> With --resume, the result of a call that waits for one
  --workflow-input <json>
                       The input with which the agent's workflow begins
  --event <type|json>  First send this event to that conversation's workflow
  --json-stream        Speak JSON lines on stdin and stdout
  --inspect            Serve the inspector on loopback, and begin paused
  --port <n>           The inspector's port (default: any free one)

Exit codes:
  0 answered   1 failed   2 wrong usage   3 stopped early   130 Ctrl-C

Examples:
  turnchart run --agent ./agent.ts "What does main.ts do?"
  turnchart run --agent ./agent.ts --store chat.db --conversation c1 "Hello"
`,

  chart: `Prints a statechart, drawn from the machine that runs.

Usage: turnchart chart <id> [options]

Charts: conversation, exchange, llmCall, toolExecution

Options:
  --format <name>  svg (the default), mermaid or json

Example:
  turnchart chart exchange > exchange.svg
`,

  inspect: `Serves a saved trace or a store in the inspector, on loopback, until Ctrl-C.
It follows conversations that run elsewhere, runs no agent and needs no key.

Usage: turnchart inspect <trace file | SQLite file | postgres://…> [options]

Options:
  --conversation <id>  The stored conversation to show first (default: the latest)
  --port <n>           The inspector's port (default: any free one)

Examples:
  turnchart inspect trace.json
  turnchart inspect chat.db --conversation c1
  turnchart inspect postgres://localhost/app
`,
};
