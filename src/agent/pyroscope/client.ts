import type { IncomingMessage } from 'node:http';
import { errorCode, errorMessage, UsageError } from '../../errors';
import { packageVersion } from '../../host/install-paths';
import type { Credentials } from './credentials';

export type PushOutcome =
  | { readonly kind: 'accepted' }
  /** The server will never take this request. */
  | { readonly kind: 'refused'; readonly reason: string }
  /** It may take it later: it is down or busy, or the address or the credentials can yet be put right. */
  | { readonly kind: 'failed'; readonly reason: string; readonly fix?: string; readonly retryAfterMs?: number };

const PUSH_PATH = 'push.v1.PusherService/Push';
const TIMEOUT_MS = 20_000;
const LONGEST_ANSWER = 4096;
const REFUSALS = [400, 413, 415, 422];

/** No message quotes the text, which may hold a password. */
export function parseServerUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new UsageError('--pyroscope needs an http:// or https:// address', 'For example: http://localhost:4040');
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new UsageError(
      'the --pyroscope address must hold no credentials and no query: every user can read a command line',
      'Set PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD, or PYROSCOPE_AUTH_TOKEN, or use --credentials-file.',
    );
  }
  url.pathname = url.pathname.replace(/\/*$/, '/');
  return url;
}

async function post(url: URL, headers: object, body: Buffer, abort: AbortSignal): Promise<[IncomingMessage, string]> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const allHeaders = { ...headers, 'Content-Type': 'application/json', 'User-Agent': `wallprof/${packageVersion()}` };
  let timer: NodeJS.Timeout | undefined;
  return new Promise<[IncomingMessage, string]>((resolve, reject) => {
    // Redirects are not followed, so the credentials go to this address alone.
    const sent = request(url, { method: 'POST', headers: allHeaders, agent: false, signal: abort }, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (more: string) => {
        if (text.length < LONGEST_ANSWER) text += more;
      });
      response.on('error', reject).on('end', () => resolve([response, text]));
    });
    timer = setTimeout(() => sent.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    sent.on('error', reject).end(body);
  }).finally(() => clearTimeout(timer));
}

function fixFor(status: number): string | undefined {
  if (status === 401 || status === 403) return 'Check the credentials and PYROSCOPE_TENANT_ID.';
  if (status === 429) return "Raise the server's ingestion rate limit, or lengthen --interval.";
  return status < 500 ? "Check that --pyroscope gives the server's base address." : undefined;
}

export async function push(
  server: URL,
  credentials: Credentials,
  body: Buffer,
  abort: AbortSignal,
): Promise<PushOutcome> {
  const quotable = (text: string): string =>
    credentials.secrets
      .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text)
      .replace(/\s+/g, ' ')
      .slice(0, 300)
      .trim();
  try {
    const [response, text] = await post(new URL(PUSH_PATH, server), credentials.headers, body, abort);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return { kind: 'accepted' };
    // An answer about credentials is the likeliest to repeat them, in some encoding of its own.
    const explanation = status === 401 || status === 403 ? '' : quotable(text);
    const reason = `status ${status}${explanation && `, ${explanation}`}`;
    if (REFUSALS.includes(status)) return { kind: 'refused', reason };
    const retryAfterMs = 1000 * Number(response.headers['retry-after']) || undefined;
    return { kind: 'failed', reason, fix: fixFor(status), retryAfterMs };
  } catch (error) {
    return { kind: 'failed', reason: quotable(errorMessage(error) || (errorCode(error) ?? 'no connection')) };
  }
}
