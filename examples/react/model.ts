import { fakeApi, type Part } from 'turnchart/testing';

const say = (text: string): Part => ({ text: text.split(/(?= )/).flatMap((word) => [word, { pause: 40 }]) });

/** A scripted model that runs in the page. A real client here needs a `baseURL` of yours, which adds the key. */
export const api = fakeApi(({ history }) => {
  const last = JSON.stringify(history.at(-1)?.content).toLowerCase();
  const theme = /dark|light/.exec(last)?.[0];
  if (last.includes('tool_result'))
    return [say(last.includes('denied') ? 'All right, I have left it as it is.' : 'Done. How does that look?')];
  if (theme) return [say('I can change that, if you agree.'), { tool: 'set_theme', input: { theme } }];
  return [
    say('I am a statechart running in this tab. Ask me to make the page dark or light, and watch my state above.'),
  ];
});
