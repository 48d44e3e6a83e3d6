import assert from 'node:assert/strict'
import { rankMessages } from '../../../host-plugin/src/protocol/index.ts'

const messages = [
  { text: 'Check all routes, then refactor', more: ['src/cart.ts'] },
  { text: 'Draw a cartoon' },
  { text: 'Make the cart total right' },
  { text: '修正购物车的总价' },
]
const found = (query) => rankMessages(query, messages, (each) => each).map((each) => messages.indexOf(each))

describe('the ranking of messages', () => {
  it('puts a whole word first, then the start of one, then a path', () => assert.deepEqual(found('cart'), [2, 1, 0]))
  it('takes words in any order, case or width', () => assert.deepEqual(found('ＴＯＴＡＬ Cart'), [2]))
  it('finds Chinese words', () => assert.deepEqual(found('总价 购物车'), [3]))
  it('finds no scattered letters', () => assert.deepEqual(found('crt'), []))
  it('keeps the order without a query', () => assert.deepEqual(found(' '), [0, 1, 2, 3]))
})
