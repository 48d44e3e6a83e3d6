// Code outside `platform/` asks these, and never `process.platform`.

export const IS_LINUX: boolean = process.platform === 'linux'
export const IS_MACOS: boolean = process.platform === 'darwin'
export const IS_WINDOWS: boolean = process.platform === 'win32'
