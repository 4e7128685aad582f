import { fakeApi } from 'turnchart/testing';
import { expect, test } from 'vitest';
import { assistant, bigEndian, call, file, pdf, png, result, send, user } from './conversation.ts';

const littleEndian = (number, length) => [...bigEndian(number, length)].reverse().join('');
const webp = (chunk) => file('image/webp', `RIFF\0\0\0\0WEBP${chunk}`);
const byUrl = (url) => ({ type: 'image', source: { type: 'url', url } });
const icons = (count) => Array.from({ length: count }, () => png(16, 16));

/** The error that a prompt of these blocks gets, or nothing. */
const errorFor = (blocks, params = {}) =>
  send(fakeApi(['Fine']), { messages: [user(...blocks)], ...params }).then(
    () => undefined,
    (error) => error,
  );

test.each([
  ['PNG', (height) => png(9, height)],
  ['GIF', (height) => file('image/gif', `GIF89a\t\0${littleEndian(height, 2)}\0\0\0`)],
  ['JPEG', (height) => file('image/jpeg', `\xff\xd8\xff\xe0\0\x04JF\xff\xc2\0\x11\x08${bigEndian(height, 2)}\0\t`)],
  ['lossy WebP', (height) => webp(`VP8 \0\0\0\0\0\0\0\x9d\x01\x2a\t\0${littleEndian(height, 2)}`)],
  ['lossless WebP', (height) => webp(`VP8L\0\0\0\0\x2f${littleEndian(((height - 1) << 14) + 8, 4)}`)],
  ['extended WebP', (height) => webp(`VP8X\n\0\0\0\0\0\0\0\x08\0\0${littleEndian(height - 1, 3)}`)],
])('a %s image may be 8,000 pixels tall, and no more', async (_, ofHeight) => {
  expect(await errorFor([ofHeight(8000)])).toBeUndefined();
  expect(await errorFor(['Look', ofHeight(8001)])).toMatchObject({
    errorCode: 'image_dimensions_too_large',
    details: { max_side_length_pixels: 8000, paths: ['messages.0.content.1'] },
  });
});

test('a 21st image lowers the limit for all of them, and the error names each one that is over it', async () => {
  const withIcons = (count) => ({
    messages: [
      user(png(10, 2001)),
      assistant(call('a')),
      user(result('a', { content: [...icons(count), png(2001, 10)] })),
    ],
  });
  expect(await errorFor([], withIcons(18))).toBeUndefined();
  expect(await errorFor([], withIcons(19))).toMatchObject({
    apiMessage: expect.stringMatching(/^messages.0.content.0.image.source.base64.data: .*many-image requests: 2000/),
    details: { max_side_length_pixels: 2000, paths: ['messages.0.content.0', 'messages.2.content.0.content.19'] },
  });
});

test.each([
  [
    'an image of a type that the API lacks',
    [file('image/bmp', 'BM')],
    /source.base64.media_type/,
    [file('image/gif', 'BM')],
  ],
  ['a spreadsheet as a document', [file('text/csv', 'a,b')], /media_type: .*application\/pdf/, [pdf(1)]],
  ['an empty image', [file('image/png', '')], /cannot be empty/, [file('image/png', 'x')]],
  ['a PNG that says it is a GIF', [file('image/gif', atob(png(1, 1).source.data))], /does not match/, [png(1, 1)]],
  ['an image over 10 MB', [png(1, 1, 'x'.repeat(7_900_000))], /exceeds 10 MB/, [png(1, 1, 'x'.repeat(7_800_000))]],
  [
    'more pages and images than a request takes',
    [pdf(600), png(1, 1)],
    /600 document pages \+ 1 images > 600/,
    [pdf(599), png(1, 1)],
  ],
])('%s is refused', async (_, blocks, words, nearMiss) => {
  expect(await errorFor(blocks)).toMatchObject({ status: 400, apiMessage: expect.stringMatching(words) });
  expect(await errorFor(nearMiss)).toBeUndefined();
});

test('a model with a smaller window takes 100 images', async () => {
  expect(await errorFor(icons(100), { model: 'claude-haiku-4-5' })).toBeUndefined();
  expect((await errorFor(icons(101), { model: 'claude-haiku-4-5' })).apiMessage).toContain('101 images > 100');
});

test.each([
  [
    'media_processing_failed',
    file('image/png', '<html>Sign in to see this</html>'),
    file('application/pdf', '%PDF-1.7 /Encrypt 5 0 R'),
  ],
  ['media_download_failed', byUrl('file:///tmp/a.png'), byUrl('https://gone.invalid/a.png')],
])('%s names every block at fault', async (errorCode, first, second) => {
  expect(await errorFor([first, png(1, 1), byUrl('https://example.com/a.png'), second])).toMatchObject({
    errorCode,
    details: { paths: ['messages.0.content.0', 'messages.0.content.3'] },
  });
});
