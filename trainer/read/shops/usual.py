"""The names and words that exports of any system, and public data sets, tend to use."""

from trainer.read.shops.vocabulary import Vocabulary

_ITEM_ID = {
    0: "itemid",
    1: """productid movieid articleid contentid bookid trackid artistid stockcode productcode asin
        isbn""",
    2: "sku itemsku productsku",
}

VOCABULARY = Vocabulary(
    interactions={
        "user_id": {
            0: "userid",
            1: "customerid clientid memberid accountid visitorid buyerid reviewerid",
            2: "user customer customernumber customerno client uid",
            3: "username",
        },
        "email": {0: "email customeremail emailaddress"},
        "session_id": {0: "sessionid", 1: "session usersession"},
        "order_id": {
            0: "orderid",
            1: "ordernumber orderno invoiceno invoicenumber invoiceid transactionid basketid",
            2: "order invoice",
        },
        "item_id": _ITEM_ID | {3: "item product"},
        "title": {
            0: "title",
            1: "productname itemname producttitle",
            2: "description",
            9: "*title",
        },
        "price": {0: "unitprice", 2: "price", 3: "itemprice productprice"},
        "timestamp": {
            0: "timestamp",
            1: "createdat orderdate invoicedate eventtime purchasedate datecreated datetime",
            2: "date",
            3: "time ts",
            4: "unixreviewtime transactiondate orderedat purchasedat eventdate",
            9: "*timestamp",
        },
        "position": {0: "position"},
        "rating": {0: "rating", 1: "stars", 2: "overall reviewscore userscore", 9: "*rating"},
        "quantity": {0: "quantity", 1: "qty itemquantity"},
        "count": {
            0: """visits visitcount plays playcount views viewcount pageviews clicks clickcount
                listens listencount hours hoursplayed playtime minutesplayed watchtime""",
            1: "count frequency times weight minutes seconds",
        },
        "event": {0: "event eventtype eventname", 1: "action interaction"},
        "status": {0: "orderstatus", 1: "status"},
        "cancelled": {0: "cancelledat canceledat"},
    },
    items={
        "item_id": _ITEM_ID | {3: "id item product"},
        "parent": {1: "parent parentid parentsku"},
        "title": {0: "title", 1: "productname itemname producttitle", 2: "name", 9: "*title"},
        "image": {0: "image imageurl"},
        "price": {0: "price"},
        "sale_price": {0: "saleprice"},
        "stock": {0: "stock", 1: "inventoryquantity stockquantity inventory"},
        "in_stock": {0: "instock", 1: "stockstatus availability"},
        "published": {0: "published", 1: "available active"},
        "status": {0: "status"},
    },
    words={
        "sold": (
            "paid|complete|completed|processing|pending|shipped|delivered|fulfilled|confirmed"
            "|closed|success|successful|succeeded|approved|invoiced|open|new|ok|done"
            "|active|accepted|sent"
        ),
        "cancelled": (
            "(.* )?(cancell?(ed|ation)?|failed|declined|rejected|denied|fraud)( .*)?|void(ed)?"
            "|expired|trash|(checkout )?draft|abandoned"
        ),
        "refunded": "(fully )?(refund(ed)?|return(ed)?)|chargeback",
        "available": (
            "1|true|yes|y|x|on|(.* )?in ?stock|available|(low|limited)( stock| availability)?"
            "|only .* left|unlimited|high|medium|active|enabled|publish(ed)?|live|visible|public"
            "|ja|oui|s[ií]|sim|wahr|vrai|auf lager|vorrätig|lieferbar|en stock|disponible"
            "|disponibile|op voorraad"
        ),
        "unavailable": (
            "0|false|no|n|off|(.* )?out ?of ?stock|out|oos|sold ?out|(not in|no) stock|none left"
            "|(.* )?unavailable|not available|discontinued|nein|non|não|nee|falsch|faux|ausverkauft"
            "|nicht (vorrätig|lieferbar|auf lager)|épuisé|rupture de stock|agotado"
            "|esaurito|uitverkocht"
        ),
        "takes backorders": "1|true|yes",
        "draft": (
            "draft|archived|unlisted|unpublished|private|pending|trash|inactive|disabled"
            "|discontinued|hidden"
        ),
    },
)
