/** An MCP `CallToolResult`, which the client has already checked. */
export interface CallResult {
  content?: Content[];
  structuredContent?: unknown;
  isError?: boolean;
}

type Content =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource_link'; uri: string; name: string; description?: string }
  | { type: 'resource'; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string }) };

type Block =
  | { type: 'text'; text: string }
  | { type: 'image' | 'document'; source: { type: 'base64'; media_type: string; data: string } };

const IMAGE = /^image\/(jpeg|png|gif|webp)$/;

const text = (words: string): Block => ({ type: 'text', text: words });

/** What a tool's `run` gives for a result. Throws for `isError`, which the loop turns into an error result. */
export function contentOf({ content = [], structuredContent, isError }: CallResult): Block[] | undefined {
  const blocks = content.flatMap(blocksOf);
  if (structuredContent !== undefined && !isRepeated(structuredContent, content))
    blocks.push(text(JSON.stringify(structuredContent)));
  if (!isError) return blocks.length > 0 ? blocks : undefined;
  const message = blocks.map((block) => (block.type === 'text' ? block.text : `[${block.type} left out]`)).join('\n');
  throw new Error(message.trim() || 'The MCP server reported an error, and gave no reason.');
}

function blocksOf(part: Content): Block[] {
  switch (part.type) {
    case 'text':
      return [text(part.text)];
    case 'image':
    case 'audio':
      return [binary(part.data, part.mimeType)];
    case 'resource_link':
      return [text(`Resource ${part.name} at ${part.uri}${part.description ? `: ${part.description}` : ''}`)];
    case 'resource': {
      const { resource } = part;
      const body = 'text' in resource ? text(resource.text) : binary(resource.blob, resource.mimeType);
      return [text(`Resource ${resource.uri}:`), body];
    }
    default:
      return [text(JSON.stringify(part))];
  }
}

function binary(data: string, mimeType = 'application/octet-stream'): Block {
  const mediaType = mimeType.replace(/;.*/s, '').trim().toLowerCase();
  const source = { type: 'base64', media_type: mediaType, data } as const;
  if (data === '') return text(`[empty ${mediaType}]`);
  if (IMAGE.test(mediaType)) return { type: 'image', source };
  if (mediaType === 'application/pdf') return { type: 'document', source };
  if (/^text\/|[/+](json|xml)$/.test(mediaType))
    return text(new TextDecoder().decode(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))));
  return text(`[${mediaType} left out: the model cannot read it]`);
}

/** Most servers send the same data twice: as JSON text, or as the content wrapped in an object of one field. */
function isRepeated(structured: unknown, content: Content[]): boolean {
  const texts = content.flatMap((part) => (part.type === 'text' ? [part.text] : []));
  const sent = new Set([content, ...texts, ...texts.flatMap(parsed)].map((value) => JSON.stringify(value)));
  const fields = Object.values(Object(structured));
  return sent.has(JSON.stringify(structured)) || (fields.length === 1 && sent.has(JSON.stringify(fields[0])));
}

function parsed(json: string): unknown[] {
  try {
    return [JSON.parse(json)];
  } catch {
    return [];
  }
}
