export { guideFolding, registerCheckpoint, registerFold } from '../fold/tools.ts'
