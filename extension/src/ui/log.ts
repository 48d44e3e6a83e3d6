import { window } from 'vscode'

/** Holds no token, message text or file content: people paste it into bug reports. */
export const log = window.createOutputChannel('Rewind for DSH', { log: true })
