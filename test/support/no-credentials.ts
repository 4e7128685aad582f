// The SDK reads keys, addresses and extra headers from these, even when a client is given a key of its own.
for (const name of Object.keys(process.env)) {
  if (name.startsWith('ANTHROPIC_')) delete process.env[name];
}
