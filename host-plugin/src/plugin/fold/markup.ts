// A model that wants a tool, and is told to answer in text, may write the call out in its own markup.

const OPENING =
  /<[｜|]+\s*(?:DSML|tool[▁_ ]?call)|<(?:\w+:)?(?:tool_calls?|tool_use|function_calls?|invoke)[\s>]|<function=|\[TOOL_CALLS\]/i
const AT_START = new RegExp(`^(?:\`{3}\\w*\\s*)?(?:${OPENING.source})`, 'i')
const CODE = /```[\s\S]*?```|`[^`\n]*`/g

/** Whether the text is a tool call, perhaps after some words that announce it. A report may quote such markup as code. */
export function isToolCall(text: string): boolean {
  const prose = text.replace(CODE, '').trimEnd()
  return AT_START.test(text) || (OPENING.test(prose) && /[>\]}]$/.test(prose))
}
