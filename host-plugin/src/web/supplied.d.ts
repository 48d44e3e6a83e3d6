// What DSH's page supplies at run time and ships no types for. Only the props that every known release has.

declare module '@deepseek-ai/dsh-client-ui-primitives' {
  import type { ButtonHTMLAttributes, ComponentType, ReactElement, ReactNode } from 'react'

  export const Button: ComponentType<
    ButtonHTMLAttributes<HTMLButtonElement> & { variant?: 'primary' | 'ghost' | 'outline'; size?: 'md' | 'sm' }
  >
  export const Modal: ComponentType<{
    open: boolean
    onClose(): void
    title: string
    closeLabel: string
    className?: string
    contentClassName?: string
    footer?: ReactNode
    children?: ReactNode
  }>
  export const Tooltip: ComponentType<{ label: string; side?: 'bottom'; children: ReactElement }>
  export const DisclosureRow: ComponentType<{
    icon: ReactNode
    title: string
    open: boolean
    expandable: boolean
    expandOnRowClick?: boolean
    keepContentWhenOpen?: boolean
    onToggle(): void
    collapsedContent?: ReactNode
    children?: ReactNode
  }>
}

declare module '*.css' {
  const text: string
  export default text
}
