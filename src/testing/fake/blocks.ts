import type { Block } from '../../history/message.ts';
import { isObject } from '../../json/is-object.ts';
import type { Deltas, Interruption, Raw, ScriptedBlock, ScriptedCall } from './script.ts';

/** A block as it ends up, and the pieces in which its text or input is streamed. */
export interface Draft {
  block: Block;
  pieces: Deltas;
  incomplete?: boolean;
}

/** Spells out a scripted block. */
export function draftBlock(scripted: ScriptedBlock, defaultId: string): Draft {
  if (typeof scripted === 'string') return draftBlock({ text: scripted }, defaultId);
  if ('type' in scripted) return draftRaw({ ...scripted } as Block);
  if ('tool' in scripted) return draftCall(scripted, defaultId);
  if ('text' in scripted) {
    const { text, citations } = scripted;
    return { block: { type: 'text', text: join(text), ...(citations && { citations }) } as Block, pieces: text };
  }
  if ('thinking' in scripted) {
    return { block: { type: 'thinking', thinking: join(scripted.thinking), signature: '' }, pieces: scripted.thinking };
  }
  throw new Error(`${JSON.stringify(scripted)} is not a block. Give it a text, thinking, tool or type field`);
}

/** The stream events of one block. */
export function blockEvents(draft: Draft, index: number, byWord: boolean): (Raw | Interruption)[] {
  const { blank, deltas } = splitBlock(draft, byWord);
  return [
    { type: 'content_block_start', index, content_block: { ...draft.block, ...blank } },
    ...deltas.map((delta) => ('delta' in delta ? { type: 'content_block_delta', index, ...delta } : delta)),
    { type: 'content_block_stop', index, ...(draft.incomplete && { incomplete: true }) },
  ];
}

/** The fields that a block opens without, and the deltas that fill them. */
function splitBlock(
  { block, pieces }: Draft,
  byWord: boolean,
): { blank: object; deltas: ({ delta: Raw } | Interruption)[] } {
  const stream = (type: string, field: string): ({ delta: Raw } | Interruption)[] =>
    (typeof pieces !== 'string' ? pieces : byWord ? pieces.split(/(?<=\s)(?=\S)/) : pieces ? [pieces] : []).map(
      (piece) => (typeof piece === 'string' ? { delta: { type, [field]: piece } } : piece),
    );
  switch (block.type) {
    case 'text': {
      const citations = (block.citations ?? []).map((citation) => ({ delta: { type: 'citations_delta', citation } }));
      const blank = { text: '', ...(block.citations && { citations: [] }) };
      return { blank, deltas: [...citations, ...stream('text_delta', 'text')] };
    }
    case 'thinking': {
      const signature = { delta: { type: 'signature_delta', signature: block.signature } };
      return { blank: { thinking: '', signature: '' }, deltas: [...stream('thinking_delta', 'thinking'), signature] };
    }
    case 'tool_use':
    case 'server_tool_use':
    case 'mcp_tool_use':
      return { blank: { input: {} }, deltas: stream('input_json_delta', 'partial_json') };
    case 'compaction': {
      const { content, encrypted_content } = block;
      const interruptions = typeof pieces === 'string' ? [] : pieces.filter((piece) => typeof piece !== 'string');
      // Docs: compaction-on-demand. A summary that was asked for arrives whole.
      if (block.signature) return { blank: {}, deltas: interruptions };
      const delta = { type: 'compaction_delta', content, encrypted_content };
      return { blank: { content: null }, deltas: [...interruptions, { delta }] };
    }
    default:
      return { blank: {}, deltas: [] };
  }
}

function draftRaw(block: Block): Draft {
  if (block.type === 'text') return { block, pieces: block.text };
  if (block.type === 'thinking') return { block, pieces: block.thinking };
  return { block, pieces: 'input' in block ? JSON.stringify(block.input) : '' };
}

function draftCall(call: ScriptedCall, defaultId: string): Draft {
  const { tool, input = {}, rawInput, id, caller, incomplete, ...others } = call;
  // Under another name, such as `args`, the input would silently be `{}`.
  if (!('input' in call || 'rawInput' in call) && Object.keys(others).length > 0)
    throw new Error(`the call of ${tool} has \`${Object.keys(others)[0]}\`. Give its arguments as \`input\``);
  const pieces = rawInput ?? JSON.stringify(input);
  const block: Block = { type: 'tool_use', id: id ?? defaultId, name: tool, input: parseInput(join(pieces)) };
  if (caller) block.caller = { type: 'code_execution_20250825', tool_id: caller };
  return { block, pieces, incomplete };
}

function parseInput(json: string): object {
  try {
    const input: unknown = JSON.parse(json);
    return isObject(input) ? input : {};
  } catch {
    return {};
  }
}

function join(pieces: Deltas): string {
  return typeof pieces === 'string' ? pieces : pieces.filter((piece) => typeof piece === 'string').join('');
}
