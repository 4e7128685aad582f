/** The parts of the page. With `updates` it needs no server. */
export interface PageParts {
  script: string;
  style: string;
  /** The base64 SHA-256 of `script`, which is the only script that may run. */
  scriptHash: string;
  updates?: unknown;
}

/** The whole page as one document that may load nothing from elsewhere. The server sends it, and the page exports it. */
export function pageDocument({ script, style, scriptHash, updates }: PageParts): string {
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${scriptHash}'`,
    "style-src 'unsafe-inline'",
    'font-src data:',
    'img-src data:',
    `connect-src '${updates ? 'none' : 'self'}'`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const data = JSON.stringify(updates ?? null).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>turnchart inspector</title>
<link rel="icon" href="data:,">
<style id="style">${style}</style>
</head>
<body>
<div id="root"></div>
<script id="updates" type="application/json">${data}</script>
<script id="script" data-hash="${scriptHash}">${script}</script>
</body>
</html>
`;
}
