import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll } from 'vitest';
import { ROOT } from '../../support/programs';

/** Debian's Chromium, headless and with no network. Call it while tests are being collected. */
export function headlessBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const args = ['--enable-unsafe-swiftshader'];
    browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args });
  });
  afterAll(() => browser?.close());

  /** `problems` collects the page's errors and its attempts to load anything. */
  async function open(path: string) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
    const problems: string[] = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    page.on('request', (request) => request.url() !== pathToFileURL(path).href && problems.push(request.url()));
    await page.goto(pathToFileURL(path).href);
    return { page, problems };
  }

  /** What speedscope makes of a file: for each of its profiles, the weight of each stack. It saves what it has read. */
  async function readWithSpeedscope(path: string): Promise<Record<string, Record<string, number>>> {
    const { page } = await open(join(ROOT, 'node_modules/speedscope/dist/release/index.html'));
    await page.setInputFiles('input[type=file]', path);
    await page.getByText('Left Heavy').waitFor();
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
    const { shared, profiles } = JSON.parse(readFileSync(await download.path(), 'utf8'));
    await page.close();
    return Object.fromEntries(profiles.map(({ name, events }) => [name, weightsOf(events, shared.frames)]));
  }

  return { open, readWithSpeedscope };
}

function weightsOf(events, frames): Record<string, number> {
  const weights = {};
  const open: string[] = [];
  let last = 0;
  for (const { type, frame, at } of events) {
    if (at > last && open.length > 0) weights[open.join(';')] = (weights[open.join(';')] ?? 0) + at - last;
    if (type === 'O') open.push(frames[frame].name);
    else open.pop();
    last = at;
  }
  return weights;
}
