import { countPages, decode, isPlaceholder, readImage } from '../media.ts';
import { type BlockOf, invalid, type Located, type Rule, type Submission, type Verdict } from '../submission.ts';

const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];
const MAX_IMAGE_CHARS = 10 * 1024 * 1024;
const MAX_SIDE = 8000;
const MANY_IMAGES = 20;
const MAX_SIDE_OF_MANY = 2000;

type Media = Located<BlockOf<'image' | 'document'>>;

/** Docs: vision and pdf-support. The codes and their details are the SDK's, and the words are as reported. */
export const MEDIA_RULES = {
  // SDK: BetaBase64ImageSource, BetaBase64PDFSource and BetaPlainTextSource.
  mediaType: (sent) =>
    sent.find(mediaIn(sent), ({ block: { type, source } }) => {
      if (source.type !== 'base64' && source.type !== 'text') return undefined;
      const allowed = type === 'image' ? IMAGE_TYPES : [source.type === 'text' ? 'text/plain' : 'application/pdf'];
      const field = `.${type}.source.${source.type}`;
      if (!allowed.includes(source.media_type)) return `${field}.media_type: Input should be '${allowed.join("', '")}'`;
      return (typeof source.data !== 'string' || !source.data) && `${field}: ${type} cannot be empty`;
    }),

  // Reported: github.com/earendil-works/pi/pull/424.
  imageSize: (sent) =>
    sent.find(sent.ofType('image'), ({ block: { source } }) => {
      const size = source.type === 'base64' ? source.data.length : 0;
      return (
        size > MAX_IMAGE_CHARS &&
        `.image.source.base64: image exceeds 10 MB maximum: ${size} bytes > ${MAX_IMAGE_CHARS} bytes`
      );
    }),

  // Reported: github.com/anthropics/claude-code/issues/6300.
  imageOfAnotherType: (sent) =>
    sent.find(sent.ofType('image'), (image) => {
      const found = readImage(fileOf(image) ?? '')?.mediaType;
      const { source } = image.block;
      const stated = source.type === 'base64' && source.media_type;
      return (
        found && found !== stated && `.image.source.base64.data: Image does not match the provided media type ${stated}`
      );
    }),

  // SDK: MediaProcessingFailedErrorDetails.
  unreadableMedia(sent) {
    const broken = mediaIn(sent).filter((each) => {
      const file = fileOf(each);
      if (file === undefined) return false;
      return each.block.type === 'image' ? !readImage(file) : !file.startsWith('%PDF-') || /\/Encrypt\b/.test(file);
    });
    const [first] = broken;
    if (!first) return undefined;
    const pdf = `${sent.path(first)}.pdf.source.base64.data: The PDF specified was not valid.`;
    return blame(
      sent,
      broken,
      'media_processing_failed',
      first.block.type === 'image' ? 'Could not process image' : pdf,
    );
  },

  // SDK: MediaDownloadFailedErrorDetails. The fake downloads nothing, so it fails only what could never be fetched.
  mediaUrl(sent) {
    const isDead = (url: string): boolean => !/^https?:\/\//.test(url) || /^[^/]*\/\/[^/]*\.invalid(\/|$)/.test(url);
    const dead = mediaIn(sent).filter(({ block: { source } }) => source.type === 'url' && isDead(source.url));
    return blame(
      sent,
      dead,
      'media_download_failed',
      'Unable to download the file. Please verify the URL and try again.',
    );
  },

  tooMuchMedia(sent) {
    const images = sent.ofType('image').length;
    const pdfs = sent.ofType('document').flatMap((each) => fileOf(each) ?? []);
    const pages = pdfs.reduce((sum, file) => sum + countPages(file), 0);
    const limit = sent.model.contextWindow < 1_000_000 ? 100 : 600;
    return pages + images > limit ? `Too much media: ${pages} document pages + ${images} images > ${limit}` : undefined;
  },

  // SDK: ImageDimensionsTooLargeErrorDetails.
  imageDimensions(sent) {
    const images = sent.ofType('image');
    const areMany = images.length > MANY_IMAGES;
    const limit = areMany ? MAX_SIDE_OF_MANY : MAX_SIDE;
    const large = images.filter((image) => {
      const { width = 0, height = 0 } = readImage(fileOf(image) ?? '') ?? {};
      return Math.max(width, height) > limit;
    });
    if (!large[0]) return undefined;
    const message = `${sent.path(large[0])}.image.source.base64.data: At least one of the image dimensions exceed max allowed size${areMany ? ' for many-image requests' : ''}: ${limit} pixels`;
    return blame(sent, large, 'image_dimensions_too_large', message, { max_side_length_pixels: limit });
  },
} satisfies Record<string, Rule>;

function mediaIn(sent: Submission): Media[] {
  if (sent.ofType('document').length === 0) return sent.ofType('image');
  return sent.blocks.filter((each): each is Media => each.block.type === 'image' || each.block.type === 'document');
}

/** The file that a block carries, unless it is a placeholder. */
function fileOf({ block: { source } }: Media): string | undefined {
  return source.type === 'base64' && !isPlaceholder(source.data) ? decode(source) : undefined;
}

function blame(sent: Submission, blocks: Media[], code: string, message: string, details?: object): Verdict {
  const paths = blocks.map((each) => sent.path(each, ''));
  // Docs: message-threads. New messages that the stored conversation cannot take lose the thread.
  if (paths[0]?.startsWith('thread')) return { status: 404, errorCode: 'thread_not_found', message };
  return paths.length > 0 ? invalid(code, message, { ...details, paths }) : undefined;
}
