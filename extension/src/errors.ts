/** A failure whose message is already worded for the user, in their language. */
export class Problem extends Error {}

/** No DSH process is there to answer, or the one that was asked ended before it did. */
export class NotConnected extends Error {}
